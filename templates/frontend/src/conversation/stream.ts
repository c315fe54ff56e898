import { accepted, type Bridge } from "../bridge";

/** The bridge sends a heartbeat every few seconds, so a stream that is silent for this long is dead. */
const SILENCE_LIMIT_MS = 60_000;

/** A request for a stream of events, which breaks if it goes silent. */
export async function openStream(bridge: Bridge, url: string, init: RequestInit): Promise<Response> {
  const silence = new AbortController();
  const signal = AbortSignal.any([silence.signal, ...(init.signal ? [init.signal] : [])]);
  let timer: ReturnType<typeof setTimeout> | undefined;
  const heard = (): void => {
    clearTimeout(timer);
    timer = setTimeout(() => silence.abort(), SILENCE_LIMIT_MS);
  };
  heard();
  const response = await accepted(await bridge.fetch(url, { ...init, signal }));
  const watched = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, output) {
      heard();
      output.enqueue(chunk);
    },
    flush: () => clearTimeout(timer),
  });
  return new Response(response.body?.pipeThrough(watched), { headers: response.headers });
}
