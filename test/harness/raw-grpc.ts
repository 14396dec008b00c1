// gRPC by hand over HTTP/2, for what a client library would not send: broken bytes, and streams that are never read.
import { type ClientHttp2Stream, connect } from "node:http2";
import { onTestFinished } from "vitest";

export interface RawStatus {
  code: number;
  message: string;
}

export function frame(message: Uint8Array, length = message.length): Buffer {
  const header = Buffer.alloc(5);
  header.writeUInt32BE(length, 1);
  return Buffer.concat([header, message]);
}

/** One connection, closed when the test ends. A call's replies are read only once its stream is resumed. */
export function rawConnection(address: string) {
  const session = connect(`http://${address}`, { maxSessionMemory: 1000 }).on("error", () => {});
  onTestFinished(() => session.destroy());
  return (path: string, headers: Record<string, string> = {}) => {
    const basics = { ":method": "POST", ":path": path, "content-type": "application/grpc", te: "trailers" };
    const stream: ClientHttp2Stream = session.request({ ...basics, ...headers });
    const status = new Promise<RawStatus>((resolve) => {
      const read = ({ "grpc-status": code, "grpc-message": message = "" }: Record<string, unknown>) => {
        if (code !== undefined) resolve({ code: Number(code), message: decodeURIComponent(message as string) });
      };
      stream.on("response", read).on("trailers", read);
      stream.on("error", () => {}).on("close", () => resolve({ code: -1, message: "closed with no status" }));
    });
    return { stream, status };
  };
}
