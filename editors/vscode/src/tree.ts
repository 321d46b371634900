/** The tree views of the side bar. VS Code loads a view only while it is visible. */

import {
  Disposable,
  type Event,
  EventEmitter,
  ThemeColor,
  ThemeIcon,
  type TreeItem,
  TreeItemCollapsibleState,
  type TreeView,
  Uri,
  window,
  workspace,
} from "vscode";
import type { RootKind } from "./protocol";
import type { Server } from "./server";
import { getBaseName, getErrorMessage, throttle } from "./ui";

const REFRESH_DELAY_MS = 150;

/** A node with an `id` keeps its expansion state across refreshes. */
export interface TreeNode extends TreeItem {
  /** A function is called when the node is expanded. */
  children?: TreeNode[] | (() => Promise<TreeNode[]>);
  isInitiallyExpanded?: boolean;
}

export function createIcon(name: string, color?: string): ThemeIcon {
  return new ThemeIcon(name, color ? new ThemeColor(color) : undefined);
}

export class Tree {
  readonly view: TreeView<TreeNode>;
  private readonly changed = new EventEmitter<void>();
  private readonly parents = new WeakMap<TreeNode, TreeNode>();
  private readonly subscriptions: Disposable;

  constructor(
    id: string,
    private readonly server: Server,
    refreshEvents: Event<unknown>[],
    private readonly loadNodes: () => Promise<TreeNode[]>,
  ) {
    this.view = window.createTreeView<TreeNode>(id, {
      treeDataProvider: {
        onDidChangeTreeData: this.changed.event,
        getChildren: (node) => this.loadChildren(node).catch(buildErrorNodes),
        getParent: (node) => this.parents.get(node),
        getTreeItem: (node) => ({ ...node, collapsibleState: getCollapsibleState(node) }),
      },
    });
    const scheduleRefresh = throttle(REFRESH_DELAY_MS, () => this.changed.fire());
    const events = [server.stateChanged.event, workspace.onDidChangeWorkspaceFolders];
    this.subscriptions = Disposable.from(
      this.view,
      ...[...events, ...refreshEvents].map((event) => event(scheduleRefresh)),
    );
  }

  /** Shows the view, and expands the matching nodes. Returns false if there are none. */
  async revealNodes(isMatch: (node: TreeNode) => boolean): Promise<boolean> {
    const nodes = (await this.loadChildren()).flatMap((node) => this.flattenNode(node));
    const matches = nodes.filter(isMatch);
    for (const node of matches.toReversed()) await this.view.reveal(node, { expand: true });
    return matches.length > 0;
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private async loadChildren(node?: TreeNode): Promise<TreeNode[]> {
    if (!node) return this.server.state === "running" ? this.loadNodes() : [];
    return typeof node.children === "function" ? node.children() : (node.children ?? []);
  }

  private flattenNode(node: TreeNode): TreeNode[] {
    const children = Array.isArray(node.children) ? node.children : [];
    for (const child of children) this.parents.set(child, node);
    return [node, ...children.flatMap((child) => this.flattenNode(child))];
  }
}

/** Groups the nodes under a node for each root, unless there is only one. */
export async function loadNodesByRoot(
  server: Server,
  kind: RootKind,
  loadNodes: (root: string) => Promise<TreeNode[]>,
): Promise<TreeNode[]> {
  const rootNodes = await Promise.all(
    (await server.listRoots(kind)).map(async (root) => ({
      id: root,
      label: getBaseName(Uri.parse(root)),
      iconPath: createIcon("root-folder"),
      isInitiallyExpanded: true,
      children: await loadNodes(root).catch(buildErrorNodes),
    })),
  );
  if (rootNodes.length > 1) return rootNodes.filter((node) => node.children.length);
  return rootNodes.flatMap((node) => node.children);
}

function getCollapsibleState(node: TreeNode): TreeItemCollapsibleState {
  const { None, Expanded, Collapsed } = TreeItemCollapsibleState;
  if (typeof node.children !== "function" && !node.children?.length) return None;
  return node.isInitiallyExpanded ? Expanded : Collapsed;
}

export function buildErrorNodes(error: unknown): TreeNode[] {
  return [{ label: getErrorMessage(error), iconPath: createIcon("error", "list.errorForeground") }];
}
