import { createStore, useStore } from "../lib/store";
import { IconButton } from "./Button";
import { Message } from "./Notice";

interface Toast {
  id: number;
  text: string;
}

const toasts = createStore<Toast[]>([]);
let lastId = 0;

function dismiss(id: number): void {
  toasts.set(toasts.get().filter((toast) => toast.id !== id));
}

/** Says something until it is dismissed. */
export function warn(text: string): number {
  toasts.set([...toasts.get(), { id: ++lastId, text }]);
  return lastId;
}

/** Says something for a moment. */
export function toast(text: string): void {
  setTimeout(dismiss, 3000, warn(text));
}

export function warnOf(error: Error): void {
  warn(error.message);
}

export function Toasts() {
  return (
    <div className="toasts" role="status">
      {useStore(toasts).map(({ id, text }) => (
        <div key={id}>
          <span>
            <Message text={text} />
          </span>
          <IconButton icon="close" label="Dismiss" onClick={() => dismiss(id)} />
        </div>
      ))}
    </div>
  );
}
