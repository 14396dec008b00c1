import { context, retryAfter, task } from "taskfleet";

export const countTokens = (text: string) => Math.ceil(text.length / 4);

export interface Document {
  api: string;
  tenant: string;
  text: string;
}

/** It only waits for the network, so a hundred share each CPU. */
export const embed = task(
  "embed",
  { resources: { cpu: 0.01 }, retries: 5, timeout: "30s" },
  async ({ api, text }: Document) => {
    const response = await fetch(`${api}/embed`, { method: "POST", body: text, signal: context().signal });
    if (response.status === 429) throw retryAfter(new Error(await response.text()), "1s");
    if (!response.ok) throw new Error(`The API answered ${response.status}.`);
    return (await response.json()) as number[];
  },
);
