// Finds the function that an entrypoint names, and the schema that its module exports for it.
import { Refusal } from "./failure.ts";

export type Module = Record<string, unknown>;

/** A schema of a library that follows Standard JSON Schema, such as Zod. */
interface StandardSchema {
  "~standard"?: { jsonSchema?: { input(options: { target: string }): unknown } };
}

interface ObjectSchema {
  type?: unknown;
  description?: unknown;
  properties?: Record<string, unknown>;
  required?: unknown;
}

export function findFunction(module: Module, target: string): (args: object) => unknown {
  const [owner = "", member] = target.split(".");
  if (!(owner in module)) {
    const functions = Object.keys(module).filter((name) => typeof module[name] === "function");
    throw new Refusal(
      `The module does not export "${owner}". Its functions: ${functions.join(", ") || "none"}.`,
    );
  }
  const found = module[owner];
  const refuse = (kind: string): never => {
    throw new Refusal(`${target} is ${kind}. Name a function that the module exports.`);
  };
  if (member !== undefined) refuse("a method or a nested function");
  if (typeof found !== "function") refuse(`of type ${typeof found}, not a function`);
  if (/^class\b/.test(String(found))) refuse("a class");
  return found as (args: object) => unknown;
}

export function describe(module: Module, target: string): object {
  try {
    findFunction(module, target);
    const { description, properties = {}, required, ...rest } = schemaOf(module, target);
    const { workspace: _hidden, ...shown } = properties;
    const inputSchema = {
      ...rest,
      properties: shown,
      ...(Array.isArray(required) && { required: required.filter((name) => name !== "workspace") }),
    };
    return { description, inputSchema };
  } catch (error) {
    return { refusal: error instanceof Error ? error.message : String(error) };
  }
}

function schemaOf(module: Module, target: string): ObjectSchema {
  const name = [`${target}Schema`, "schema"].find((each) => each in module);
  const example = '{ type: "object", properties: { ... } }';
  if (!name) throw new Refusal(`It has no schema. Add: export const ${target}Schema = ${example}`);
  const standard = (module[name] as StandardSchema | undefined)?.["~standard"];
  const written = standard ? standard.jsonSchema?.input({ target: "draft-2020-12" }) : module[name];
  const schema: ObjectSchema = Object(written);
  if (schema.type !== "object") {
    throw new Refusal(`${name} is not the JSON Schema of an object. Write it as ${example}`);
  }
  return schema;
}
