import fc from 'fast-check';

// The same cases on every run. SEED=N tries others.
fc.configureGlobal({ seed: Number(process.env.SEED ?? 1914) });
