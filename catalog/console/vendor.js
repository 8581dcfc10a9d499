// Writes static/vendor from node_modules. Each NAME.d.ts there lists what the pages
// use of some libraries; it gives them their types, and is bundled into NAME.js.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { buildSync } from 'esbuild';

const folder = 'static/vendor';
const packages = new Set();

for (const list of readdirSync(folder).filter((name) => name.endsWith('.d.ts'))) {
  const { metafile } = buildSync({
    stdin: { contents: readFileSync(`${folder}/${list}`, 'utf8'), resolveDir: '.' },
    outfile: `${folder}/${list.replace('.d.ts', '.js')}`,
    bundle: true, minify: true, format: 'esm', metafile: true,
  });
  for (const input of Object.keys(metafile.inputs).filter((path) => path.startsWith('node_modules/'))) {
    packages.add(input.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)[0]);
  }
}

const notices = [...packages].sort().map((path) => {
  const { name, version } = JSON.parse(readFileSync(`${path}/package.json`, 'utf8'));
  const licence = readdirSync(path).find((file) => /^licen[cs]e/i.test(file));
  return `===== ${name} ${version} =====\n\n${readFileSync(`${path}/${licence}`, 'utf8').trim()}\n`;
});
writeFileSync(`${folder}/LICENSES.txt`, notices.join('\n'));
