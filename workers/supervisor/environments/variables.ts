import { isS3 } from "../../../services/store/blobs/location.js";
import { secretsIn } from "../../../services/store/redis-url.js";

/** The environment for executors: the worker's own, less what would let user code act as the worker. */
export function executorEnvironment(
  env: NodeJS.ProcessEnv,
  store: { redisUrl: string; blobs: string },
  passed: readonly string[],
): NodeJS.ProcessEnv {
  const s3 = isS3(store.blobs);
  const keys = [env.TASKFLEET_TOKEN, ...(s3 ? [env.AWS_SECRET_ACCESS_KEY, env.AWS_SESSION_TOKEN] : [])];
  const secrets = [store.redisUrl, ...secretsIn(store.redisUrl), ...keys.flatMap((key) => key || [])];
  const ours = s3 ? /^(TASKFLEET|OTEL|AWS)_/ : /^(TASKFLEET|OTEL)_/;
  // A short password could be part of anything, PATH included.
  const reveals = (value: string) =>
    secrets.some((secret) => value === secret || value.includes(secret.length < 8 ? `:${secret}@` : secret));
  return Object.fromEntries(
    Object.entries(env).filter(([name, value = ""]) => passed.includes(name) || !(ours.test(name) || reveals(value))),
  );
}
