// A stand-in for an embeddings API. It answers 429 when any one second would hold more than its budgets.
//   node dist/examples/embeddings/api.js [PORT] [REQUESTS_A_SECOND] [TOKENS_A_SECOND]
import { createHash } from "node:crypto";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { countTokens } from "./tasks.js";

const [port = 8081, requests = 2000, tokens = 50_000] = process.argv.slice(2).map(Number);
const usage = { served: 0, repeated: 0, refused: 0 };
const seen = new Set<string>();
const lastSecond: { at: number; cost: number }[] = [];
let spent = 0;

function admit(cost: number): boolean {
  const at = performance.now();
  while (lastSecond[0] && lastSecond[0].at <= at - 1000) spent -= lastSecond.shift()?.cost ?? 0;
  if (lastSecond.length >= requests || spent + cost > tokens) return false;
  lastSecond.push({ at, cost });
  spent += cost;
  return true;
}

async function answer(request: IncomingMessage): Promise<[status: number, body: unknown]> {
  if (request.url === "/budgets") return [200, { requests, tokens }];
  if (request.url === "/usage") return [200, usage];
  const input = await text(request);
  if (!admit(countTokens(input))) {
    usage.refused++;
    return [429, "over budget"];
  }
  usage.served++;
  if (seen.has(input)) usage.repeated++;
  seen.add(input);
  return [200, [...createHash("sha256").update(input).digest().subarray(0, 8)].map((byte) => byte / 256)];
}

const server = createServer((request, response) => {
  answer(request).then(
    ([status, body]) => response.writeHead(status).end(JSON.stringify(body)),
    () => response.destroy(),
  );
});
server.listen(port, "127.0.0.1", () => console.log(`http://127.0.0.1:${(server.address() as AddressInfo).port}`));
