import type { V1PersistentVolume, V1PersistentVolumeClaim } from '@kubernetes/client-node';
import { listSome, type Blocker } from '../../policy/blocker.js';
import type { Node } from '../../policy/cluster/node.js';
import { isFinished, type Pod } from '../../policy/cluster/pod.js';
import { awaitedVolumes, type VolumeNames } from '../../policy/drain/remaining.js';
import type { KubeApi } from '../kube/kube-api.js';
import { pathOf } from '../kube/paths.js';

/** Tells the volumes that a node must let go of from those of the pods that stay. */
export class Volumes {
  /** Set if some volumes could not be told apart, and so were not waited for. */
  note: string | undefined;
  private readonly nameByClaim = new Map<string, string | null | undefined>();
  private readonly departed = new Map<string, Pod>();

  constructor(
    private readonly api: KubeApi,
    private readonly signal: AbortSignal,
  ) {}

  /** Remembers pods that are to leave, whose volumes are waited for even when others cannot be mapped. */
  remember(leaving: readonly Pod[]): void {
    for (const pod of leaving) if (pod.claims.length > 0) this.departed.set(pod.uid, pod);
  }

  /** A kubelet that is not Ready does not report its volumes, so they are not waited for. */
  async blockers(node: Node, staying: readonly Pod[]): Promise<Blocker[]> {
    if (!node.ready || node.volumesInUse.length === 0) return [];
    const theirs = await this.namesOf(staying.filter((pod) => !isFinished(pod)));
    const left = await this.namesOf(theirs.unmapped.length > 0 ? [...this.departed.values()] : []);
    const awaited = awaitedVolumes(node.volumesInUse, theirs, left);
    const excused = node.volumesInUse.filter((name) => !theirs.names.has(name) && !awaited.includes(name));
    if (excused.length > 0) {
      this.note = `did not wait for ${listSome(excused)}: the volume of ${listSome(theirs.unmapped)} stays, and cannot be mapped to a name`;
    }
    return awaited.map((name) => ({
      kind: 'Volume',
      object: name,
      message: `volume ${name} is still in use on the node`,
      remedy: "If it stays so, look at the kubelet's log and at the node's CSI driver.",
    }));
  }

  private async namesOf(pods: readonly Pod[]): Promise<VolumeNames> {
    const names = new Set<string>();
    const unmapped: string[] = [];
    for (const { namespace, claims, inlineDisk, key } of pods) {
      if (inlineDisk) unmapped.push(`pod ${key}`);
      for (const claim of claims) {
        const id = `${namespace}/${claim}`;
        if (!this.nameByClaim.has(id)) this.nameByClaim.set(id, await this.lookUp(namespace, claim));
        const name = this.nameByClaim.get(id);
        if (name) names.add(name);
        else if (name === undefined) unmapped.push(`claim ${id}`);
      }
    }
    return { names, unmapped };
  }

  /** Null for a claim that has no volume yet, undefined for a volume whose name on a node is unknown. */
  private async lookUp(namespace: string, name: string): Promise<string | null | undefined> {
    const { api, signal } = this;
    const claim = await api.get<V1PersistentVolumeClaim>(
      pathOf('persistentvolumeclaims', { namespace, name }),
      { signal },
    );
    if (!claim) return undefined;
    if (!claim.spec?.volumeName) return null;
    const volume = await api.get<V1PersistentVolume>(
      pathOf('persistentvolumes', { name: claim.spec.volumeName }),
      { signal },
    );
    const csi = volume?.spec?.csi;
    return csi && `kubernetes.io/csi/${csi.driver}^${csi.volumeHandle}`;
  }
}
