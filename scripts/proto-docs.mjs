// Writes docs/proto.md from the comments in the proto files. With --check, fails if that would change it.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import protobuf from "protobufjs";

process.chdir(join(import.meta.dirname, ".."));

const PAGE = "docs/proto.md";
const FOLDER = "proto/taskfleet/v1";

const files = readdirSync(FOLDER).sort();
const root = new protobuf.Root();
root.resolvePath = (_importer, file) => join("proto", file);
const paths = files.map((file) => `taskfleet/v1/${file}`);
root.loadSync(paths, { keepCase: true, alternateCommentMode: true }).resolveAll();

const nameOf = (item) => item.fullName.replace(".taskfleet.v1.", "");
const anchorOf = (item) => nameOf(item).replaceAll(".", "").toLowerCase();
const link = (item) => `[${nameOf(item)}](#${anchorOf(item)})`;
const row = (cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|").replaceAll("\n", " ")).join(" | ")} |`;
const table = (head, rows) => [head, head.map(() => "---"), ...rows].map(row).join("\n");

/** Outside code spans, `<` would start a tag. */
function prose(comment) {
  return (comment ?? "").replace(/`[^`]*`|</g, (match) => (match === "<" ? "&lt;" : match));
}

const explained = (text, comment) => (comment ? `${text}: ${prose(comment)}` : text);

function describeMethod(method) {
  const end = (word, type, streamed) => `[${word}${streamed ? " stream" : ""}](#${anchorOf(type)})`;
  const request = end("request", method.resolvedRequestType, method.requestStream);
  const response = end("response", method.resolvedResponseType, method.responseStream);
  return [`**${method.name}**<br>${request}, ${response}`, prose(method.comment)];
}

function describeService(service) {
  const calls = table(["Call", "Meaning"], service.methodsArray.map(describeMethod));
  return [`### ${service.name}`, prose(service.comment), calls];
}

function describeField(field) {
  const type = field.resolvedType ? link(field.resolvedType) : field.type;
  const optional = field.options?.proto3_optional;
  const shape = field.map ? `map of ${field.keyType} to ` : field.repeated ? "repeated " : optional ? "optional " : "";
  const choice = field.partOf && !optional ? `, one of \`${field.partOf.name}\`` : "";
  return explained(`\`${field.name}\` (${shape}${type}${choice})`, field.comment);
}

/** A row for a message or an enum, and one for each type inside it. */
function describeType(type) {
  const parts =
    type instanceof protobuf.Enum
      ? Object.keys(type.values).map((name) => explained(`\`${name}\``, type.comments[name]))
      : type.fieldsArray.map(describeField);
  const text = [prose(type.comment), ...parts].filter(Boolean).join("<br>") || "None.";
  return [[`<a id="${anchorOf(type)}"></a>${nameOf(type)}`, text], ...(type.nestedArray ?? []).flatMap(describeType)];
}

const items = root.lookup("taskfleet.v1").nestedArray;
const isService = (item) => item instanceof protobuf.Service;

function describeFile(file) {
  const path = join(FOLDER, file);
  const header = readFileSync(path, "utf8").split(/^syntax/m)[0];
  const own = items.filter((item) => item.filename === path);
  return [
    `## ${file}`,
    prose(header.replace(/^\/\/ ?/gm, "").trim()),
    ...own.filter(isService).flatMap(describeService),
    table(["Type", "Fields"], own.filter((item) => !isService(item)).flatMap(describeType)),
  ];
}

const blocks = [
  "# The gRPC API",
  "Generated from `proto/taskfleet/v1` by `npm run docs:proto`. The package is `taskfleet.v1`. IDs, metadata and errors\n" +
    "are under [value.proto](#valueproto), and [Any gRPC client](grpc.md) has examples.",
  items.filter(isService).map(link).sort().join(", "),
  ...files.flatMap(describeFile),
];
const page = `${blocks.filter(Boolean).join("\n\n")}\n`;

if (!process.argv.includes("--check")) writeFileSync(PAGE, page);
else if (readFileSync(PAGE, "utf8") !== page) {
  console.error(`${PAGE} is out of date. Run: npm run docs:proto`);
  process.exit(1);
}
