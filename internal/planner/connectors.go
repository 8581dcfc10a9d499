package planner

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/lakeflow"
	"sluice/internal/option"
	"sluice/internal/sink"
	"sluice/internal/sink/email"
	kafkasink "sluice/internal/sink/kafka"
	"sluice/internal/sink/webhook"
	"sluice/internal/source"
	"sluice/internal/source/files"
	"sluice/internal/source/kafka"
	"sluice/internal/source/postgres"
	"sluice/internal/sparksql"
)

// Every source and sink that pipeline SQL can name.
var (
	sourceKinds = []source.Kind{files.Kind, kafka.Kind, kafka.EventHubsKind, postgres.Kind}
	sinkKinds   = []sink.Kind{email.Kind, kafkasink.Kind, webhook.Kind}
)

const pathOption = "path"

// Path is the folder, file or S3 prefix that the source reads, or "".
func (s *Source) Path() string { return s.Options.Values[pathOption] }

// subject is what the call reads, as far as its options that are no secret say.
func (s *Source) subject() string {
	values := s.Options.Values
	return cmp.Or(s.Path(), values["subscribe"], values["subscribePattern"], values["name"], values["table"])
}

// SourceKind finds a source by its function's name.
func SourceKind(name string) (source.Kind, error) {
	kind, known := find(sourceKinds, name, func(k source.Kind) string { return k.Name })
	if known != nil {
		return kind, fault.Userf("%s is not a source: Sluice has %s", name, strings.Join(known, ", "))
	}
	return kind, nil
}

func (p *Plan) sourceOf(call sparksql.Relation) (*Source, error) {
	name, arguments := call.Function, slices.Clone(call.Arguments)
	if name == "cloud_files" { // the older spelling: cloud_files(path, format, map(...))
		name = files.Kind.Name
		if len(arguments) > 1 && arguments[1].Name == "" {
			arguments[1].Name = "format"
		}
	}
	kind, err := SourceKind(name)
	switch {
	case err != nil:
		return nil, fault.At(call.Position, "%v", err)
	case !call.Stream && kind.OpenBatch == nil:
		return nil, fault.At(call.Position, "%s only streams: write STREAM before it", name)
	}
	options, err := option.Check(name, call.Position, kind.Options, arguments)
	if err != nil {
		return nil, err
	}
	if _, hidden := options.Secrets[pathOption]; hidden {
		return nil, fault.At(call.Position, "a path cannot be a secret, because access is granted by path")
	}
	if path, ok := options.Values[pathOption]; ok && !strings.Contains(path, "://") {
		if options.Values[pathOption], err = p.absolute(path); err != nil {
			return nil, fault.At(call.Position, "%v", err)
		}
	}
	if kind.Check != nil {
		if err := kind.Check(options, call.Stream); err != nil {
			return nil, fault.At(call.Position, "%v", err)
		}
	}
	return &Source{kind, options}, nil
}

func (p *Plan) absolute(path string) (string, error) {
	switch {
	case path == "":
		return "", fault.Userf("the path is empty")
	case filepath.IsAbs(path):
		return filepath.Clean(path), nil
	case p.Bundle.Dir == "":
		return "", fault.Userf("the path %s is relative, which means nothing to a remote service: use s3:// or an absolute path on its workers", path)
	default:
		return filepath.Join(p.Bundle.Dir, path), nil
	}
}

func (p *Plan) sinkOf(declared *lakeflow.Sink) (*Sink, error) {
	kind, known := find(sinkKinds, strings.ToLower(declared.Type), func(k sink.Kind) string { return k.Name })
	if known != nil {
		return nil, fault.At(declared.Name.Position, "%s is not a type of sink: Sluice has %s", declared.Type, strings.Join(known, ", "))
	}
	options, err := option.Check("a sink of type "+kind.Name, declared.Name.Position, kind.Options, declared.Options)
	if err != nil {
		return nil, err
	}
	if err := kind.Check(options, p.File, nil); err != nil {
		return nil, fault.At(declared.Name.Position, "%v", err)
	}
	return &Sink{kind, options}, nil
}

// File returns the text of one of the pipeline's files, such as a mail template.
func (p *Plan) File(path string) (string, bool) {
	file, ok := p.Bundle.File(path)
	return file.Text, ok
}

// find returns the kind with that name or, failing that, all the names.
func find[Kind any](kinds []Kind, name string, nameOf func(Kind) string) (found Kind, known []string) {
	for _, kind := range kinds {
		if nameOf(kind) == name {
			return kind, nil
		}
		known = append(known, nameOf(kind))
	}
	return found, known
}
