// The API's reference, from its OpenAPI schema.

import { definitions, element, fill, text } from "../common/dom.js";

const api = await (await fetch("/openapi.json")).json();
const { schemas } = api.components;
const nameIn = (reference) => reference.split("/").at(-1);
const resolved = (schema) => (schema.$ref ? schemas[nameIn(schema.$ref)] : schema);
const isFile = (schema) => JSON.stringify(schema).includes("octet-stream") || schema.format === "binary";
const prose = (words = "") => words.split("`").map((part, n) => (n % 2 ? text("code", part) : part));
/** The types that some answer names. */
const linked = new Set(["Failure"]);

function typeOf(schema) {
  if (schema.$ref) {
    linked.add(nameIn(schema.$ref));
    return element("a", { href: `#${nameIn(schema.$ref)}` }, nameIn(schema.$ref));
  }
  if (schema.anyOf) return schema.anyOf.map((option, n) => [n > 0 && " or ", typeOf(option)]);
  if (schema.enum) return schema.enum.join(" | ");
  if (schema.type === "array") return ["list of ", typeOf(schema.items ?? schema.prefixItems[0])];
  if (schema.additionalProperties?.type) return ["map of ", typeOf(schema.additionalProperties)];
  return isFile(schema) ? "file" : (schema.format ?? schema.type);
}

function fieldsOf({ properties = {}, required = [] }) {
  return Object.entries(properties).map(([name, schema]) => ({
    name,
    schema,
    required: required.includes(name),
  }));
}

function fieldList(fields, isInput) {
  const row = ({ name, schema, required }) => {
    const note = required
      ? ", required"
      : "default" in schema && `, default ${JSON.stringify(schema.default)}`;
    const kind = text("span.faint", typeOf(schema), isInput && note);
    return [text("code", name), text("div", kind, text("p", prose(schema.description)))];
  };
  return definitions(fields.map(row));
}

function curlFor(method, path, operation, bodyType, bodyFields) {
  const needed = (fields) => fields.filter(({ required }) => required);
  const query = needed(operation.parameters ?? []).filter((parameter) => parameter.in === "query");
  const url =
    location.origin +
    path +
    query.map(({ name }, n) => `${n ? "&" : "?"}${name}=${name.toUpperCase()}`).join("");
  const isOpen = !operation.security || operation.security.some((way) => !way.token);
  const form =
    bodyType === "multipart/form-data" ? needed(bodyFields).map(({ name }) => `-F ${name}=@FILE`) : [];
  const words = [
    "curl",
    method !== "GET" && !form.length && `-X ${method}`,
    !isOpen && '-H "Authorization: Bearer $GAROSU_TOKEN"',
    ...form,
    bodyType === "application/json" && "--json '{}'",
    query.length ? `'${url}'` : url,
  ];
  return words.filter(Boolean).join(" ");
}

function operationView({ method, path, operation }, number) {
  const [bodyType, body] = Object.entries(operation.requestBody?.content ?? {})[0] ?? [];
  const bodyFields = body ? fieldsOf(resolved(body.schema)) : [];
  const success = operation.responses[200];
  const [answerType, { schema }] = Object.entries(success.content)[0];
  return element(
    "details.card",
    { open: number === 0 },
    text("summary", text("code", text("b", method), path), operation.summary),
    text(
      "div.stack",
      text("p", prose(operation.description)),
      text("pre", curlFor(method, path, operation, bodyType, bodyFields)),
      operation.parameters && [text("h3", "Parameters"), fieldList(operation.parameters, true)],
      body && [
        text("h3", `Body: ${bodyType}`),
        bodyFields.length ? fieldList(bodyFields, true) : text("p", typeOf(body.schema)),
      ],
      text("h3", "Answer"),
      text("p", (schema && typeOf(schema)) || answerType),
      Object.keys(success.content).length > 1 && text("p.faint", prose(success.description)),
    ),
  );
}

function typeView(name) {
  const { description } = schemas[name];
  const fields = fieldList(fieldsOf(schemas[name]), false);
  return element(
    "section.card.stack",
    { id: name },
    text("strong", name),
    description && text("p", prose(description)),
    fields,
  );
}

const operations = Object.entries(api.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({ method: method.toUpperCase(), path, operation })),
);
const subjectOf = (number) => operations[number]?.operation.tags[0];
const views = operations.map((entry, n) => [
  subjectOf(n) !== subjectOf(n - 1) && text("h2", subjectOf(n)),
  operationView(entry, n),
]);
views.push(text("h2", "Types"));
// Showing one type can name more, and a set's iterator reaches those too.
for (const name of linked) views.push(typeView(name));
fill(document.querySelector("main"), views);
