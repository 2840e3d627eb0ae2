import { IconButton } from "../ui/Button";
import { type Described, Group } from "./Field";
import { useFault } from "./Form";
import { AddButton } from "./ListField";
import { type Codec, type Control, useTyped } from "./slot";

type Pair = [name: string, value: string];

interface Props<T> extends Described {
  of: Control<Record<string, T>>;
  /** What one pair is called. */
  noun: string;
  values: Codec<T>;
}

/** Names and their values. */
export function MapField<T>({ of, label, hint, noun, values }: Props<T>) {
  const [pairs, setPairs] = useTyped<Record<string, T>, Pair[]>(of, {
    format: (map) => Object.entries(map ?? {}).map(([name, value]) => [name, values.format(value)]),
    parse: (pairs) =>
      Object.fromEntries(
        pairs
          .filter((pair) => pair.some(Boolean))
          .map(([name, value]) => [name.trim(), values.parse(value) ?? ("" as T)]),
      ),
  });
  return (
    <Group label={label} hint={hint} fault={useFault(of.path)}>
      {pairs.map(([name, value], index) => (
        <div key={index} className="pair">
          <input
            aria-label={`Name of ${noun} ${index + 1}`}
            placeholder="Name"
            value={name}
            onChange={({ target }) => setPairs(pairs.with(index, [target.value, value]))}
          />
          <input
            aria-label={`Value of ${noun} ${index + 1}`}
            placeholder="Value"
            value={value}
            onChange={({ target }) => setPairs(pairs.with(index, [name, target.value]))}
          />
          <IconButton
            icon="close"
            label={`Remove ${noun} ${index + 1}`}
            onClick={() => setPairs(pairs.toSpliced(index, 1))}
          />
        </div>
      ))}
      <AddButton noun={noun} onClick={() => setPairs([...pairs, ["", ""]])} />
    </Group>
  );
}
