// Reads a tree by each of the given names in a tight loop until the file `stop` appears, and prints what it saw.
const { closeSync, existsSync, openSync, readFileSync, readdirSync } = require('node:fs');

const versions = new Set();
const faults = new Set();
let reads = 0;
console.log('reading');
while (!existsSync('stop')) {
  for (const name of process.argv.slice(2)) {
    try {
      const version = readFileSync(`${name}/version`, 'utf8');
      versions.add(version);
      if (!/^(\d{4})\1{9999}$/.test(readFileSync(`${name}/lib/large`, 'utf8'))) faults.add('a half-written file');
      // Through one open folder, every file must be of one version.
      const folder = openSync(name, 'r');
      const texts = readdirSync(`/proc/self/fd/${folder}/lib`).map((file) =>
        readFileSync(`/proc/self/fd/${folder}/lib/${file}`, 'utf8'),
      );
      closeSync(folder);
      if (texts.length !== 3 || new Set(texts.map((text) => text.slice(0, 4))).size !== 1) faults.add('a mixed tree');
    } catch (error) {
      faults.add(error.message);
    }
    reads++;
  }
}
console.log(JSON.stringify({ reads, versions: versions.size, faults: [...faults] }));
