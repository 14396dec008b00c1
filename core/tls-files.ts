import { FleetError, messageOf, quote } from "./errors.js";

/** An authority to trust, and one's own certificate with its key. */
export type TlsFiles<T = string> = { ca?: T | undefined; cert?: T | undefined; key?: T | undefined };

type ReadFile = (path: string) => Buffer;

const KIND = { ca: "CERTIFICATE", cert: "CERTIFICATE", key: "PRIVATE KEY" } as const;

/** Reads PEM files and checks that they go together. `names` has the setting that each came from, for messages. */
export function readTlsFiles(
  paths: TlsFiles,
  names: Record<keyof TlsFiles, string>,
  readFile: ReadFile,
): TlsFiles<Buffer> {
  if (!paths.cert !== !paths.key) throw refusal(`Give both ${names.cert} and ${names.key}, or neither.`);
  const read = (part: keyof TlsFiles) =>
    paths[part] ? readPem(paths[part], KIND[part], names[part], readFile) : undefined;
  const files = { ca: read("ca"), cert: read("cert"), key: read("key") };
  try {
    process.getBuiltinModule("node:tls").createSecureContext(files);
    return files;
  } catch (error) {
    throw refusal(`${names.cert} and ${names.key} must be a certificate and its unencrypted key: ${messageOf(error)}`);
  }
}

function readPem(path: string, kind: string, name: string, readFile: ReadFile): Buffer {
  // It may be a private key, which no message may repeat.
  if (path.includes("-----")) throw refusal(`${name} takes the path of a PEM file, not its contents.`);
  let contents: Buffer;
  try {
    contents = readFile(path);
  } catch (error) {
    throw refusal(`Cannot read ${name} ${quote(path)}: ${(error as NodeJS.ErrnoException).code}.`);
  }
  if (!contents.includes(`${kind}-----`)) throw refusal(`${name} ${quote(path)} has no ${kind} in PEM form.`);
  return contents;
}

function refusal(message: string): FleetError {
  return new FleetError("BAD_CONFIGURATION", message);
}
