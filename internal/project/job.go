package project

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"sluice/internal/fault"
)

const (
	maxTasks   = 1000
	maxRetries = 100
)

// Job is job.yml: deployed pipelines to run, each after those it depends on.
type Job struct {
	Name      string
	Schedule  *Schedule
	Tasks     []Task
	OnFailure *OnFailure
}

// Task is one run of a pipeline within a job.
type Task struct {
	Name      string
	Pipeline  string
	DependsOn []string
	Retries   int
}

// Job reads job.yml. Its error is fault.Findings.
func (b Bundle) Job() (Job, error) {
	var j Job
	d, root, err := b.document(JobFile)
	if err != nil {
		return j, err
	}
	d.mapping(root, "a job", fields{
		"name":       func(v *yaml.Node) { j.Name = d.name(v) },
		"schedule":   func(v *yaml.Node) { j.Schedule = d.schedule(v) },
		"tasks":      func(v *yaml.Node) { j.Tasks = d.tasks(v) },
		"on_failure": func(v *yaml.Node) { j.OnFailure = d.onFailure(v) },
	}, "name", "tasks")
	if j.Schedule != nil {
		j.Schedule.TimeZone = cmp.Or(j.Schedule.TimeZone, defaultZone)
	}
	return j, d.findings.Err()
}

func (d *document) tasks(node *yaml.Node) []Task {
	nodes := items(node)
	if len(nodes) == 0 || len(nodes) > maxTasks {
		d.failf(node, "a job needs from 1 to %d tasks", maxTasks)
		return nil
	}
	var tasks []Task
	g := taskGraph{document: d, needs: map[string][]*yaml.Node{}, done: map[string]bool{}}
	for _, item := range nodes {
		task, needs := d.task(item)
		if task.Name != "" && slices.Contains(g.names, task.Name) {
			d.failf(item, "there are two tasks named %s", task.Name)
		}
		tasks, g.names, g.needs[task.Name] = append(tasks, task), append(g.names, task.Name), needs
	}
	for _, name := range g.names {
		g.visit([]string{name})
	}
	return tasks
}

func (d *document) task(node *yaml.Node) (task Task, needs []*yaml.Node) {
	d.mapping(node, "a task", fields{
		"name":       func(v *yaml.Node) { task.Name = d.name(v) },
		"pipeline":   func(v *yaml.Node) { task.Pipeline = d.name(v) },
		"depends_on": func(v *yaml.Node) { needs = items(v) },
		"retries": func(v *yaml.Node) {
			var err error
			if task.Retries, err = strconv.Atoi(v.Value); err != nil || task.Retries < 0 || task.Retries > maxRetries {
				d.failf(v, "retries must be a whole number from 0 to %d", maxRetries)
			}
		},
	}, "name", "pipeline")
	for _, need := range needs {
		task.DependsOn = append(task.DependsOn, d.text(need, nil))
	}
	return task, needs
}

// taskGraph finds dependencies that no run could satisfy.
type taskGraph struct {
	*document
	names []string
	needs map[string][]*yaml.Node
	done  map[string]bool
}

// visit checks the last task of a chain of dependencies.
func (g taskGraph) visit(chain []string) {
	name := chain[len(chain)-1]
	if g.done[name] {
		return
	}
	for _, need := range g.needs[name] {
		if _, known := g.needs[need.Value]; !known {
			g.failf(need, "there is no task %s%s", need.Value, fault.Suggest(need.Value, g.names))
		} else if i := slices.Index(chain, need.Value); i >= 0 {
			g.failf(need, "tasks depend on each other in a cycle: %s -> %s", strings.Join(chain[i:], " -> "), need.Value)
		} else {
			g.visit(append(chain, need.Value))
		}
	}
	g.done[name] = true
}
