// Embeds the documents of 200 tenants within an API's budgets. Press Ctrl-C and run it again: no call is repeated.
//   taskfleet dev examples/embeddings/tasks.ts
//   node dist/examples/embeddings/api.js
//   node dist/examples/embeddings/main.js [COUNT] [API_URL] > embeddings.jsonl
import { countTokens, type Document, embed } from "./tasks.js";

const [count = "100000", api = "http://127.0.0.1:8081"] = process.argv.slice(2);

function* documents(): Generator<Document> {
  for (let n = 0; n < Number(count); n++) {
    yield { api, tenant: `tenant-${n % 200}`, text: `Document ${n}. ${"And so on. ".repeat(n % 17)}` };
  }
}

const budgets = (await (await fetch(`${api}/budgets`)).json()) as { requests: number; tokens: number };
const withinBudgets = embed.options({
  rateLimits: [
    { limit: budgets.requests, per: "1s" },
    { limit: budgets.tokens, per: "1s", unit: "tokens" },
  ],
});

const embeddings = withinBudgets.map(documents(), {
  key: "reindex", // A second run finds the first one's tasks.
  options: ({ tenant, text }) => ({ fairnessKey: tenant, weights: { tokens: countTokens(text) } }),
});
for await (const { index, value } of embeddings) console.log(JSON.stringify({ index, embedding: value }));
