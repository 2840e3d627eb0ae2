import type { Api } from "../../api/types";
import { count, listed } from "../../lib/format";
import { isWithheld } from "../servers/ToolList";
import { modeOf, type Tool } from "./rules";
import { useTools } from "./tools";

const NAMED = 4;

function names(tools: Tool[]): string {
  const all = tools.map((tool) => tool.offered_as);
  return listed(all.length > NAMED + 1 ? [...all.slice(0, NAMED), count(all.length - NAMED, "other tool")] : all);
}

/** What an agent can do, in one sentence. */
export function Abilities({ agent }: { agent: Api["Agent"] }) {
  const { tools, unlisted } = useTools(agent.mcp_servers);
  const fixed = agent.on_verdict?.map(({ call }) => call) ?? [];
  const isRuleBased = agent.provider === "triage";
  const usable = tools.filter((tool) => !isWithheld(tool) && (!isRuleBased || fixed.includes(tool.offered_as)));
  const under = (mode: Api["Mode"]): Tool[] => usable.filter((tool) => modeOf(agent.tool_rules ?? [], tool) === mode);
  const [reads, acts, asks] = [
    under("allow").filter((tool) => tool.read_only),
    under("allow").filter((tool) => !tool.read_only),
    under("ask"),
  ];
  const powers = [
    reads.length > 0 && `use ${count(reads.length, "read-only tool")}`,
    acts.length > 0 && `call ${names(acts)} without asking`,
    asks.length > 0 && `call ${names(asks)} once a person approves`,
    unlisted.length > 0 && `call whatever ${listed(unlisted)} may offer, as its rules allow`,
  ].filter((power) => power !== false);

  if (powers.length === 0) return "This agent reads the evidence and concludes; it changes nothing outside Tares.";
  if (agent.dry_run)
    return `This agent is in a dry run, so no action is sent; otherwise it could ${powers.join("; ")}.`;
  return `${agent.enabled ? "This agent" : "Once it is switched on, this agent"} can ${powers.join("; ")}.`;
}
