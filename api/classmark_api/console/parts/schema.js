// JSON Schemas as tables of fields, which open to show the messages within.

import { h } from "../dom.js";
import { table } from "./layout.js";

const nameOf = ($ref) => $ref.split("/").at(-1);

function typeName(schema) {
  if (schema.$ref) return nameOf(schema.$ref);
  if (schema.anyOf) return schema.anyOf.map(typeName).join(" | ");
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
  if (schema.items) return `list of ${typeName(schema.items)}`;
  if (schema.additionalProperties) return `map of ${typeName(schema.additionalProperties)}`;
  return schema.format ?? schema.type ?? "any";
}

function referenced(schema) {
  const within = [schema.items, schema.additionalProperties, ...(schema.anyOf ?? [])].filter(Boolean);
  return schema.$ref ? [nameOf(schema.$ref)] : within.flatMap(referenced);
}

/** Draw a table of fields, each of which has a name, a schema and whether it is required. */
export function fieldTable(title, fields) {
  const notes = ({ schema, required }) => [
    required && "Required. ",
    schema.description,
    "default" in schema && [" Default: ", h("code", JSON.stringify(schema.default))],
  ];
  const columns = [
    ["Name", ({ name }) => h("code", name)],
    ["Type", ({ schema }) => typeName(schema)],
    ["Notes", notes],
  ];
  return fields.length > 0 && table(title, columns, fields);
}

/** Draw the fields of the message that `schema` refers to, then of the messages within it. */
export function messageTables(schemas, schema) {
  return referenced(schema).map((name) => {
    const { properties = {}, required = [], description } = schemas[name];
    const fields = Object.entries(properties).map(([key, part]) => ({
      name: key,
      schema: part,
      required: required.includes(key),
    }));
    const inner = [...new Set(Object.values(properties).flatMap(referenced))];
    return [
      description && h("p.muted", description),
      fieldTable(name, fields),
      inner.map(($ref) => disclosure($ref, () => messageTables(schemas, { $ref }))),
    ];
  });
}

/** Draw a collapsed section, whose content is drawn when it is first opened. */
export function disclosure(summary, draw) {
  const node = h("details", h("summary", summary));
  node.addEventListener("toggle", () => node.append(h("div.stack", draw())), { once: true });
  return node;
}
