import type { components } from "../../generated/openapi";

export type { paths } from "../../generated/openapi";

/** The API's types by name, generated from docs/openapi.json. */
export type Api = components["schemas"];
export type Labels = Record<string, string>;
