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
const link = (item) => `[${nameOf(item)}](#${nameOf(item).replaceAll(".", "").toLowerCase()})`;
const row = (...cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|").replaceAll("\n", " ")).join(" | ")} |`;
const table = (head, rows) => [row(...head), row(...head.map(() => "---")), ...rows].join("\n");

/** Outside code spans, `<` would start a tag. */
function prose(comment) {
  return (comment ?? "").replace(/`[^`]*`|</g, (match) => (match === "<" ? "&lt;" : match));
}

function describeMethod(method) {
  const end = (type, streamed) => `${streamed ? "a stream of " : ""}${link(type)}`;
  const [request, response] = [
    end(method.resolvedRequestType, method.requestStream),
    end(method.resolvedResponseType, method.responseStream),
  ];
  return [
    `#### ${method.parent.name}.${method.name}`,
    `Takes ${request}, and gives ${response}.`,
    prose(method.comment),
  ];
}

function describeField(field) {
  const type = field.resolvedType ? link(field.resolvedType) : field.type;
  const optional = field.options?.proto3_optional;
  const shape = field.map ? `map of ${field.keyType} to ` : field.repeated ? "repeated " : optional ? "optional " : "";
  const choice = field.partOf && !optional ? ` (one of \`${field.partOf.name}\`)` : "";
  return row(`\`${field.name}\``, String(field.id), shape + type + choice, prose(field.comment));
}

function describe(item) {
  const head = [`### ${nameOf(item)}`, prose(item.comment)];
  if (item instanceof protobuf.Service) return [...head, ...item.methodsArray.flatMap(describeMethod)];
  if (item instanceof protobuf.Enum) {
    const values = Object.entries(item.values);
    const rows = values.map(([name, number]) => row(`\`${name}\``, String(number), prose(item.comments[name])));
    return [...head, table(["Value", "Number", "Meaning"], rows)];
  }
  const rows = item.fieldsArray.map(describeField);
  const fields = rows.length > 0 ? table(["Field", "Number", "Type", "Meaning"], rows) : "It has no fields.";
  return [...head, fields, ...item.nestedArray.flatMap(describe)];
}

const items = root.lookup("taskfleet.v1").nestedArray;

function describeFile(file) {
  const path = join(FOLDER, file);
  const header = readFileSync(path, "utf8").split(/^syntax/m)[0];
  const own = items.filter((item) => item.filename === path);
  return [`## ${file}`, prose(header.replace(/^\/\/ ?/gm, "").trim()), ...own.flatMap(describe)];
}

const services = items.filter((item) => item instanceof protobuf.Service).sort((a, b) => (a.name < b.name ? -1 : 1));
const blocks = [
  "# The gRPC API",
  "Generated from `proto/taskfleet/v1` by `npm run docs:proto`. The package is `taskfleet.v1`. IDs, metadata and errors\n" +
    "are under [value.proto](#valueproto), and [Any gRPC client](grpc.md) has examples.",
  table(
    ["Service", "Calls"],
    services.map((service) =>
      row(
        link(service),
        service.methodsArray
          .map(link)
          .join(", ")
          .replace(/\[\w+\./g, "["),
      ),
    ),
  ),
  ...files.flatMap(describeFile),
];
const page = `${blocks.filter(Boolean).join("\n\n")}\n`;

if (!process.argv.includes("--check")) writeFileSync(PAGE, page);
else if (readFileSync(PAGE, "utf8") !== page) {
  console.error(`${PAGE} is out of date. Run: npm run docs:proto`);
  process.exit(1);
}
