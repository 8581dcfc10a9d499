#!/bin/sh
# Writes the release archive for this machine's platform, and its checksum, to dist/.
# DuckDB and librdkafka are linked through cgo, so each platform builds its own.
set -eu
version=${1:?usage: archive.sh VERSION}
cd "$(dirname "$0")/../.."

name="sluice-$version-$(go env GOOS)-$(go env GOARCH)"
stage="dist/$name"
rm -rf "$stage"
mkdir -p "$stage/licences"

go build -trimpath -ldflags "-s -w -X main.release=$version" -o "$stage/sluice" ./tools/sluice
cp -R README.md CHANGELOG.md docs examples "$stage"
rm "$stage/examples/examples.go"

# copy_licences NAME FOLDER copies the notices that lie directly in a folder.
copy_licences() {
	find "$2" -maxdepth 1 -type f ! -name '*.go' \
		\( -iname '*licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' -o -iname 'patents*' \) |
		while read -r file; do
			mkdir -p "$stage/licences/$1"
			install -m 644 "$file" "$stage/licences/$1"
		done
}

copy_licences go "$(go env GOROOT)"
copy_licences console catalog/console/static/vendor
# A package can have notices of its own, for the code that it bundles.
linked=$(go list -deps -f '{{if and .Module (not .Module.Main)}}{{.Module.Path}} {{.Module.Dir}}
{{.ImportPath}} {{.Dir}}{{end}}' ./tools/sluice)
echo "$linked" | sort -u | while read -r path folder; do copy_licences "$path" "$folder"; done

modules=$(go version -m "$stage/sluice" | awk '$1 == "dep" { print $2 }')
for module in $modules; do
	[ -d "$stage/licences/$module" ] || echo "$module is linked in, but ships no licence file" | tee -a "$stage/licences/UNSTATED.txt" >&2
done

cd dist
tar -czf "$name.tar.gz" "$name"
rm -rf "$name"
sha256sum -- *.tar.gz >SHA256SUMS
echo "Wrote dist/$name.tar.gz and dist/SHA256SUMS"
