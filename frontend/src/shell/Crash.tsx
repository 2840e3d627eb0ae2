import { Component, type ReactNode } from "react";
import { Failure } from "../ui/Notice";
import { Page } from "../ui/Page";

/** Keeps the menu on screen if a page throws. */
export class Crash extends Component<{ children: ReactNode }, { error: Error | null }> {
  state = { error: null };

  static getDerivedStateFromError(error: Error): { error: Error } {
    return { error };
  }

  render(): ReactNode {
    if (!this.state.error) return this.props.children;
    return (
      <Page title="This page could not be shown" lead="Check its address, or reload it.">
        <Failure error={this.state.error} />
      </Page>
    );
  }
}
