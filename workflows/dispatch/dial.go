package dispatch

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"sluice/internal/fault"
)

const dialTimeout = 15 * time.Second

// Server says how to reach Temporal. An API key or any of the files implies TLS.
type Server struct {
	Address, Namespace string
	APIKey             string
	TLS                bool
	// CAFile replaces the system's roots. CertFile and KeyFile are for mutual TLS.
	CAFile, CertFile, KeyFile string
	ServerName                string
}

// Dial connects, and checks that the namespace is there.
func (s Server) Dial(ctx context.Context) (client.Client, error) {
	options := client.Options{
		HostPort:  s.Address,
		Namespace: cmp.Or(s.Namespace, client.DefaultNamespace),
		Logger:    sdkLogger(),
	}
	if s.APIKey != "" {
		options.Credentials = client.NewAPIKeyStaticCredentials(s.APIKey)
	}
	var err error
	if options.ConnectionOptions.TLS, err = s.tlsConfig(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	temporal, err := client.DialContext(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("connect to Temporal at %s: %w", s.Address, err)
	}
	if _, err := temporal.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: options.Namespace}); err != nil {
		temporal.Close()
		return nil, fmt.Errorf("use namespace %s of Temporal at %s: %w", options.Namespace, s.Address, err)
	}
	return temporal, nil
}

func (s Server) tlsConfig() (*tls.Config, error) {
	if !s.TLS && cmp.Or(s.APIKey, s.CAFile, s.CertFile, s.KeyFile, s.ServerName) == "" {
		return nil, nil
	}
	config := &tls.Config{ServerName: s.ServerName}
	if s.CAFile != "" {
		roots, err := os.ReadFile(s.CAFile)
		if err != nil {
			return nil, fault.Userf("read Temporal's certificate authority: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(roots) {
			return nil, fault.Userf("read Temporal's certificate authority: %s holds no PEM certificate", s.CAFile)
		}
	}
	if s.CertFile != "" || s.KeyFile != "" {
		pair, err := tls.LoadX509KeyPair(s.CertFile, s.KeyFile)
		if err != nil {
			return nil, fault.Userf("read the client certificate and key for Temporal, both of which are needed: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
