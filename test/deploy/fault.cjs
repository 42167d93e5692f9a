// Preloaded into lull. At the FAULT_STEP-th change to a file or start of a program it kills lull, fails the call as a
// full disk does, or runs a shell line first.
const fs = require('node:fs');
const childProcess = require('node:child_process');

const { FAULT, FAULT_STEP } = process.env;
const changes = 'chmod copyFile fsync link mkdir rename rm rmdir symlink unlink write writeFile'.split(' ');
const needsRoom = /^(copyFile|link|mkdir|symlink|write)/;
const { writeSync } = fs;
let step = 0;

function watch(module, name) {
  const original = module[name];
  module[name] = (...args) => {
    const counts = FAULT !== 'full' || needsRoom.test(name);
    const isOutput = args[0] === 1 || args[0] === 2;
    if (counts && !isOutput && ++step === Number(FAULT_STEP)) {
      writeSync(2, `fault at ${name}\n`);
      if (FAULT === 'kill') process.kill(process.pid, 'SIGKILL');
      else if (FAULT !== 'full') childProcess.execSync(FAULT);
    }
    // A disk that has filled up stays full.
    if (FAULT === 'full' && counts && !isOutput && step >= Number(FAULT_STEP)) {
      throw Object.assign(new Error('ENOSPC: no space left on device'), { code: 'ENOSPC' });
    }
    return original(...args);
  };
}

for (const name of changes) watch(fs, `${name}Sync`);
watch(childProcess, 'spawn');
