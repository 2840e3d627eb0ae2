import type { Api } from "../../api/types";

type Rule = Api["ToolRule"];

/** A listed tool, and the server that it is on. */
export type Tool = Api["ListedTool"] & { server: string };

/** Whether `name` is `pattern`, where `*` stands for anything. */
function matches(pattern: string, name: string): boolean {
  const [first = "", ...pieces] = pattern.split("*");
  const last = pieces.pop();
  if (last === undefined) return name === first;
  if (!name.startsWith(first)) return false;
  let end = first.length;
  for (const piece of pieces) {
    const start = name.indexOf(piece, end);
    if (start < 0) return false;
    end = start + piece.length;
  }
  return name.slice(end).endsWith(last);
}

/** As the gate finds it: the first that matches, under either spelling of the tool's name. */
export function ruleFor(rules: Rule[], tool: Tool): Rule | undefined {
  const names = [tool.offered_as, `${tool.server}__${tool.name}`];
  return rules.find((rule) => names.some((name) => matches(rule.tool ?? "", name)));
}

export function modeOf(rules: Rule[], tool: Tool): Api["Mode"] {
  return ruleFor(rules, tool)?.mode ?? "allow";
}

/** Changes one tool's mode alone. It keeps the requirements and the limit that it was under. */
export function withMode(rules: Rule[], tool: Tool, mode: Api["Mode"]): Rule[] {
  const rule = ruleFor(rules, tool);
  if (rule && !rule.tool.includes("*")) return rules.map((other) => (other === rule ? { ...rule, mode } : other));
  return [{ ...rule, tool: tool.offered_as, mode }, ...rules];
}
