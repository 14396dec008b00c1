import { useState } from "preact/hooks";
import { messageOf } from "../../../../core/errors.js";
import type { Value } from "../../../../proto/gen/index.js";
import { call } from "../api.js";
import { Action } from "../components/action.js";
import { Card } from "../components/card.js";
import { Empty } from "../components/empty.js";
import { Loaded } from "../components/loaded.js";
import { describeOptions } from "../components/options.js";
import { Page } from "../components/page.js";
import { useFunctions } from "../deployment.js";
import { go, type Params } from "../route.js";

export function Call({ params }: { params: Params }) {
  const [chosen, choose] = useState(params.function);
  const [args, setArgs] = useState(params.args ?? "[]");
  const [key, setKey] = useState("");
  const live = useFunctions();
  const functions = live.data?.filter(({ isActor }) => !isActor) ?? [];
  const name = chosen ?? functions[0]?.name;
  const names = new Set([...functions.map((info) => info.name), name]);

  const submit = async () => {
    const tasks = [{ function: name, args: parseArguments(args), key }];
    const { receipts = [], warnings = [] } = await call("TaskService", "Submit", { tasks });
    go("task", { id: receipts[0]?.taskId });
    return [receipts[0]?.deduplicated ? "A task with this key exists already." : "Submitted.", ...warnings].join(" ");
  };
  return (
    <Page title="Call a function">
      <Loaded live={live}>
        {() => (
          <Card>
            {functions.length === 0 ? (
              <Empty title="No function is deployed" code="taskfleet deploy tasks.ts" />
            ) : (
              <div class="form">
                <label>
                  Function
                  <select value={name} onChange={(event) => choose(event.currentTarget.value)}>
                    {[...names].map((name) => (
                      <option key={name} value={name}>
                        {name}
                      </option>
                    ))}
                  </select>
                  <small>{describeOptions(functions.find((info) => info.name === name)?.options).join(" · ")}</small>
                </label>
                <label>
                  Arguments, as a JSON array
                  <textarea
                    rows={8}
                    spellcheck={false}
                    value={args}
                    onInput={(event) => setArgs(event.currentTarget.value)}
                  />
                </label>
                <label>
                  Key (optional)
                  <input value={key} onInput={(event) => setKey(event.currentTarget.value)} />
                  <small>Calls with the same key are one task.</small>
                </label>
                <Action primary label="Call" run={submit} />
              </div>
            )}
          </Card>
        )}
      </Loaded>
    </Page>
  );
}

function parseArguments(text: string): Value[] {
  let parsed: unknown;
  try {
    parsed = JSON.parse(text.trim() || "[]");
  } catch (error) {
    throw new Error(`The arguments are not JSON: ${messageOf(error)}`);
  }
  if (!Array.isArray(parsed)) throw new Error('The arguments must be an array, such as [1, "two"].');
  return parsed.map((value) => ({ json: JSON.stringify(value) }));
}
