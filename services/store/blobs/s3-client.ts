import { S3Client } from "@aws-sdk/client-s3";

/** A connection that carries nothing for this long is given up. */
export const SILENCE_MS = 30_000;

/** A client configured by the standard AWS_* variables and files. */
export function createS3Client(): S3Client {
  const { env } = process;
  // Later releases of the SDK drop Node 20, so package.json names one. Its notice of that would break the JSON log.
  env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";
  const customEndpoint = Boolean(env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL);
  // The SDK insists on a region, which most other stores ignore.
  const region = env.AWS_REGION || env.AWS_DEFAULT_REGION || (customEndpoint ? "us-east-1" : undefined);
  return new S3Client({
    ...(region === undefined ? {} : { region }),
    forcePathStyle: customEndpoint,
    followRegionRedirects: true,
    // Many compatible stores refuse the optional checksums. The signature already covers each body's SHA-256.
    requestChecksumCalculation: "WHEN_REQUIRED",
    responseChecksumValidation: "WHEN_REQUIRED",
    requestHandler: { connectionTimeout: 5000, socketTimeout: SILENCE_MS, httpAgent: AGENT, httpsAgent: AGENT },
  });
}

/** Time spent waiting for a pooled socket counts against the connection timeout, so callers set the bound instead. */
const AGENT = { maxSockets: Number.POSITIVE_INFINITY };
