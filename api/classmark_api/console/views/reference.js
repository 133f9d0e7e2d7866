// The API page, which shows the OpenAPI document.

import { call } from "../api.js";
import { h } from "../dom.js";
import { link } from "../parts/controls.js";
import { card, pageHead } from "../parts/layout.js";
import { badge } from "../parts/notices.js";
import { disclosure, fieldTable, messageTables } from "../parts/schema.js";

const TONES = { get: "info", delete: "bad" };

export async function reference() {
  const { paths, components } = await call("GET", "openapi.json");
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ path, method, ...operation })),
  );
  const explanation = [
    "Everything here is done through it. Send your key as ",
    h("code", "Authorization: Bearer KEY"),
    ".",
  ];
  function entry(operation) {
    const { method, path, summary } = operation;
    const line = [
      badge(method.toUpperCase(), TONES[method] ?? "good"),
      h("code", path),
      h("span.muted", prose(summary)),
    ];
    return disclosure(line, () => details(components.schemas, operation));
  }
  const section = ([tag, tagged]) =>
    card({ title: tag[0].toUpperCase() + tag.slice(1) }, h("div.operations", tagged.map(entry)));
  return [
    pageHead("HTTP API", explanation, link("OpenAPI document", "openapi.json")),
    [...Map.groupBy(operations, ({ tags }) => tags[0])].map(section),
  ];
}

const prose = (text) => text.split("`").map((piece, index) => (index % 2 ? h("code", piece) : piece));

function details(schemas, { description, security, parameters, requestBody, responses }) {
  const message = (content) => messageTables(schemas, content["application/json"]?.schema ?? {});
  const successes = Object.keys(responses).filter((status) => status.startsWith("2"));
  const scope = security[0]?.key[0];
  return [
    h("p", prose(`${description} ${scope ? `It needs the scope \`${scope}\`.` : "It needs no key."}`)),
    parameters.length > 0 && [h("h3", "Parameters"), fieldTable("Parameters", parameters)],
    requestBody && [
      h("h3", `Body: ${Object.keys(requestBody.content).join(", ")}`),
      message(requestBody.content),
    ],
    h("h3", `Answer: ${successes.join(" or ")}`),
    message(responses[successes[0]].content),
  ];
}
