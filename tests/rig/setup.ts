import fc from 'fast-check';
import { resetClock } from './stand-ins/stand-in.ts';

fc.configureGlobal({ seed: Number(process.env.SEED ?? 31410), numRuns: 200 });
resetClock();
