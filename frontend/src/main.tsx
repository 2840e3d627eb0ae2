import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { queryClient } from "./api/cache";
import { takeKeyFromLink } from "./api/key";
import { App } from "./shell/App";
import "./styles/index.css";

takeKeyFromLink();
addEventListener("hashchange", takeKeyFromLink);

createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <QueryClientProvider client={queryClient}>
      <App />
    </QueryClientProvider>
  </StrictMode>,
);
