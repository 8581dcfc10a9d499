//go:build conformance && linux

package faults

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sluice/internal/judge"
)

// service is one entry of docker-compose.yml.
type service struct {
	Image       string
	Build       json.RawMessage
	Command     []string
	Environment map[string]string
	Deploy      struct{ Replicas int }
	Healthcheck struct{ Test []string }
	Volumes     []struct{ Type string }
	Ports       []struct {
		HostIP string `json:"host_ip"`
	}
}

func newPasswords() map[string]string {
	return map[string]string{
		"POSTGRES_PASSWORD": rand.Text(), "TEMPORAL_PASSWORD": rand.Text(), "S3_SECRET": rand.Text(), "SLUICE_ADMIN_TOKEN": rand.Text(),
		"SLUICE_SECRET_KEY": base64.StdEncoding.EncodeToString([]byte((rand.Text() + rand.Text())[:32])),
	}
}

func environ(settings map[string]string) (list []string) {
	for name, value := range settings {
		list = append(list, name+"="+value)
	}
	return list
}

// readCompose has docker-compose check and expand the file, which needs no Docker engine.
func readCompose(t *testing.T, settings map[string]string) (map[string]service, error) {
	command := exec.Command(judge.Conda(t, "docker-compose", "5.5.1", "docker-compose"),
		"--file", "../../docker-compose.yml", "--env-file", os.DevNull, "config", "--format", "json")
	dir := t.TempDir()
	var complaints bytes.Buffer
	command.Env, command.Stderr = append(environ(settings), "HOME="+dir, "DOCKER_HOST=unix://"+dir+"/none"), &complaints
	output, err := command.Output()
	if err != nil || complaints.Len() > 0 {
		return nil, fmt.Errorf("docker-compose config ended with %s: %s", command.ProcessState, &complaints)
	}
	var file struct{ Services map[string]service }
	err = json.Unmarshal(output, &file)
	return file.Services, err
}

// moved returns the service with its addresses and folders replaced, in pairs of
// old and new. Each old one must occur, so nothing is left pointing elsewhere.
func (s service) moved(t *testing.T, pairs ...string) service {
	text, err := json.Marshal(s)
	must(t, err)
	for i := 0; i < len(pairs); i += 2 {
		if !bytes.Contains(text, []byte(pairs[i])) {
			t.Fatalf("docker-compose.yml no longer has %s for %v", pairs[i], s.Command)
		}
	}
	var moved service
	must(t, json.Unmarshal([]byte(strings.NewReplacer(pairs...).Replace(string(text))), &moved))
	return moved
}

func TestConformanceCompose(t *testing.T) {
	settings := newPasswords()
	for missing := range settings {
		others := maps.Clone(settings)
		delete(others, missing)
		if _, err := readCompose(t, others); err == nil || !strings.Contains(err.Error(), missing) {
			t.Errorf("without %s: got %v", missing, err)
		}
	}
	settings["SLUICE_ASK_MODEL"] = "some-model"
	services, err := readCompose(t, settings)
	must(t, err)
	if got := services["serve"].Environment["SLUICE_ASK_MODEL"]; got != "some-model" {
		t.Errorf("the service is given the model %q", got)
	}
	if worker := services["worker"]; worker.Deploy.Replicas < 2 || len(worker.Volumes) > 0 {
		t.Errorf("%d workers share the volumes %v", worker.Deploy.Replicas, worker.Volumes)
	}
	pinned := regexp.MustCompile(`:\d+\.\d+`)
	for name, s := range services {
		if s.Image != "" && !pinned.MatchString(s.Image) {
			t.Errorf("%s: the image %s is not pinned", name, s.Image)
		}
		if len(s.Healthcheck.Test) == 0 && name != "temporal-ui" {
			t.Errorf("%s has no health check", name)
		}
		if len(s.Volumes) == 0 && slices.Contains([]string{"postgres", "temporal-postgres", "s3"}, name) {
			t.Errorf("%s has no volume", name)
		}
		for _, port := range s.Ports {
			if port.HostIP != loopback {
				t.Errorf("%s has a port on %q", name, port.HostIP)
			}
		}
	}
	dockerfile, err := os.ReadFile("../../Dockerfile")
	must(t, err)
	for line := range strings.Lines(string(dockerfile)) {
		if strings.HasPrefix(line, "FROM ") && !pinned.MatchString(line) {
			t.Errorf("Dockerfile: not pinned: %s", line)
		}
	}
}
