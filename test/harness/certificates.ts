import { execFileSync } from "node:child_process";
import { join } from "node:path";

const REQUEST = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"];

/** A new authority in the folder, and the paths of a server's and a client's certificate that it has signed. */
export function makeAuthority(folder: string, name: string) {
  const make = (subject: string, ...args: string[]) => {
    const files = { cert: join(folder, `${name}-${subject}.crt`), key: join(folder, `${name}-${subject}.key`) };
    const output = ["-subj", `/CN=${name} ${subject}`, "-out", files.cert, "-keyout", files.key];
    execFileSync("openssl", [...REQUEST, ...output, ...args], { stdio: "pipe" });
    return files;
  };
  const ca = make("ca");
  const signed = ["-CA", ca.cert, "-CAkey", ca.key, "-addext", "basicConstraints=CA:FALSE"];
  return {
    ca: ca.cert,
    server: make("server", ...signed, "-addext", "subjectAltName=IP:127.0.0.1,DNS:fleet.test"),
    client: make("client", ...signed),
  };
}
