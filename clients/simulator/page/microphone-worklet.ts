// Runs on the browser's audio thread. Firefox cannot connect a microphone to a context of another rate, so it resamples.
import { Resampler } from './pcm.ts';

declare const sampleRate: number;
declare class AudioWorkletProcessor {
  readonly port: MessagePort;
}
declare function registerProcessor(name: string, processor: typeof AudioWorkletProcessor): void;

registerProcessor(
  'microphone',
  class extends AudioWorkletProcessor {
    readonly #resampler = new Resampler(sampleRate, (block) => this.port.postMessage(block));

    process([input]: Float32Array[][]): boolean {
      if (input?.[0]) this.#resampler.push(input[0]);
      return true;
    }
  },
);
