import type { Api } from './kube/api.js';
import { until } from './until.js';

const DRIVER = 'csi.example.com';

/**
 * Creates a claim and a volume, with `labels`, and waits until they are bound. Returns the name that a node
 * would have for a CSI volume in `status.volumesInUse`. `source` replaces CSI, as in `{ nfs: { … } }`.
 */
export async function createVolume(
  api: Api,
  claim: { name: string; namespace: string },
  labels: Record<string, string>,
  source?: object,
): Promise<string> {
  const name = `${claim.namespace}-${claim.name}`;
  const size = { storage: '1Gi' };
  const shared = { accessModes: ['ReadWriteMany'], storageClassName: '' };
  const spec = {
    ...shared,
    capacity: size,
    claimRef: claim,
    ...(source ?? { csi: { driver: DRIVER, volumeHandle: name } }),
  };
  await api.post('/api/v1/persistentvolumes', { metadata: { name, labels }, spec });

  const claims = `/api/v1/namespaces/${claim.namespace}/persistentvolumeclaims`;
  await api.post(claims, {
    metadata: claim,
    spec: { ...shared, volumeName: name, resources: { requests: size } },
  });
  await until(`the claim ${claim.name} is bound`, async () => {
    const { status } = await api.get<{ status: { phase: string } }>(`${claims}/${claim.name}`);
    return status.phase === 'Bound';
  });
  return `kubernetes.io/csi/${DRIVER}^${name}`;
}
