import { createContext, use, useEffect, useId, useRef, type ReactNode } from "react";

export const CloseDialog = createContext(() => {});

export function Dialog({ title, onClose, children }: { title: string; onClose: () => void; children: ReactNode }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-labelledby={heading} onClose={onClose}>
      <h2 id={heading}>{title}</h2>
      <CloseDialog value={() => dialog.current?.close()}>{children}</CloseDialog>
    </dialog>
  );
}

export function DialogButtons({ dismiss, children }: { dismiss: string; children?: ReactNode }) {
  return (
    <div className="row end">
      <button type="button" onClick={use(CloseDialog)}>
        {dismiss}
      </button>
      {children}
    </div>
  );
}
