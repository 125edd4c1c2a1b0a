import { defineJob } from 'daywheel';
import { jobWith } from './features.ts';
import { stores } from './stores.ts';

export default defineJob({ stores, ...jobWith(JSON.parse(process.env.BENCH_FEATURES ?? '{}')) });
