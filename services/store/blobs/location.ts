export function isS3(location: string): boolean {
  return /^s3:\/\//i.test(location);
}
