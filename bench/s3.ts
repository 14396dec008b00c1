import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { CreateBucketCommand, S3Client } from "@aws-sdk/client-s3";
import { freePorts } from "../services/host/free-ports.js";
import { guard } from "../services/host/guard.js";
import { findCondaProgram } from "./conda-program.js";

export interface TestS3 {
  /** `s3://BUCKET/PREFIX`, in an empty bucket. */
  location: string;
  /** The AWS_* variables that reach it. */
  env: Record<string, string>;
  stop(): Promise<void>;
}

const BUCKET = "taskfleet";

/** Starts a real SeaweedFS, by default on loopback. It holds writes back for its first 15 s or so: start one for a whole file. */
export async function startS3(ip = "127.0.0.1"): Promise<TestS3> {
  const seaweedfs = findCondaProgram("seaweedfs", "weed");
  if (seaweedfs === undefined) throw new Error("SeaweedFS is not installed. Run: .ci/tools seaweedfs");
  const folder = mkdtempSync(join(tmpdir(), "tf-s3-"));
  const listeners = ["s3", "master", "volume", "filer"].flatMap((part) => [`${part}.port`, `${part}.port.grpc`]);
  const ports = await freePorts(listeners.length);
  const credentials = { accessKeyId: "taskfleet-test", secretAccessKey: randomBytes(16).toString("hex") };
  const endpoint = `http://${ip}:${ports[0]}`;
  const env = {
    AWS_ENDPOINT_URL_S3: endpoint,
    AWS_REGION: "us-east-1",
    AWS_ACCESS_KEY_ID: credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    AWS_EC2_METADATA_DISABLED: "true",
    // Whatever account the developer has set up stays out of it.
    AWS_PROFILE: "",
    AWS_SESSION_TOKEN: "",
    AWS_CONFIG_FILE: "/dev/null",
    AWS_SHARED_CREDENTIALS_FILE: "/dev/null",
  };
  const args = [
    ...["server", "-s3", `-dir=${folder}`, `-ip=${ip}`, `-ip.bind=${ip}`, "-master.telemetry=false"],
    ...listeners.map((listener, index) => `-${listener}=${ports[index]}`),
    ...["-s3.port.iceberg=0", `-s3.localSocket=${folder}/s3.sock`, `-filer.localSocket=${folder}/filer.sock`],
    ...["-master.peers=none", "-volume.max=100", "-volume.minFreeSpace=256MiB"],
  ];
  const server = spawn(seaweedfs, args, {
    cwd: folder,
    env,
    detached: true,
    stdio: ["ignore", "ignore", "pipe"],
  });
  let log = "";
  server.stderr.on("data", (data) => {
    log = (log + data).slice(-4000);
  });
  const exited = once(server, "exit");
  const kill = guard(Number(server.pid), "SIGKILL");
  const stop = async () => {
    kill();
    await exited;
    rmSync(folder, { recursive: true, force: true });
    // No flag moves these sockets into the folder.
    for (const [index, listener] of listeners.entries()) {
      rmSync(`/tmp/seaweedfs-${listener.replace(".port.", "-")}-${ports[index]}.sock`, { force: true });
    }
  };

  const client = new S3Client({ endpoint, credentials, region: env.AWS_REGION, forcePathStyle: true, maxAttempts: 1 });
  try {
    const deadline = Date.now() + 40_000;
    const wait = (error: unknown) => (Date.now() < deadline ? sleep(100, false) : Promise.reject(error));
    while (!(await client.send(new CreateBucketCommand({ Bucket: BUCKET })).catch(wait)));
  } catch (error) {
    await stop();
    throw new Error(`SeaweedFS did not start:\n${log}`, { cause: error });
  } finally {
    client.destroy();
  }
  return { location: `s3://${BUCKET}/blobs`, env, stop };
}
