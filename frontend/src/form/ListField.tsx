import type { ReactNode } from "react";
import { Button, IconButton } from "../ui/Button";
import { Icon } from "../ui/Icon";
import { type Described, Group, Help } from "./Field";
import { useFault } from "./Form";
import type { Slot } from "./slot";

interface Props<T> extends Described {
  of: Slot<T[]>;
  /** What one item is called. */
  noun: string;
  blank: T;
  /** Their order matters. */
  ordered?: boolean;
  children(item: Slot<NonNullable<T>>): ReactNode;
}

export function ListField<T>({ of, label, hint, noun, blank, ordered, children }: Props<T>) {
  const items = of.value ?? [];
  return (
    <Group label={label} hint={hint} fault={useFault(of.path, false)}>
      {items.map((item, index) => (
        <div key={index} className="item">
          <Item path={of.at(index).path}>{children(of.at(index))}</Item>
          <div>
            <IconButton
              icon="close"
              label={`Remove ${noun} ${index + 1}`}
              onClick={() => of.set(items.toSpliced(index, 1))}
            />
            {ordered && index > 0 && (
              <IconButton
                icon="up"
                label={`Move ${noun} ${index + 1} up`}
                onClick={() => of.set(items.toSpliced(index, 1).toSpliced(index - 1, 0, item))}
              />
            )}
          </div>
        </div>
      ))}
      <AddButton noun={noun} onClick={() => of.set([...items, blank])} />
    </Group>
  );
}

function Item({ path, children }: { path: string; children: ReactNode }) {
  return (
    <div className="fields">
      {children}
      <Help fault={useFault(path, false)} />
    </div>
  );
}

export function AddButton({ noun, onClick }: { noun: string; onClick(): void }) {
  return (
    <div>
      <Button onClick={onClick}>
        <Icon name="plus" />
        Add {noun}
      </Button>
    </div>
  );
}
