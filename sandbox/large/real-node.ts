import type { Labels, Node } from '../kube/objects.js';
import { digestOf, uidOf, ZONES } from './layout.js';
import { CREATED, managedBy, STARTED } from './managed-fields.js';

/** Every node has this label, with the value `general`, and every pod selects it. */
export const POOL_LABEL = 'example.com/pool';

export const nodeNameOf = (index: number): string =>
  `node-${String(index).padStart(5, '0')}.eu-west-1.compute.internal`;
export const addressOf = (index: number): string => `127.1.${Math.floor(index / 250)}.${(index % 250) + 1}`;
/** The first three bytes of the addresses of a node's pods. */
export const podNetworkOf = (index: number): string => `10.${128 + (index >> 8)}.${index % 256}`;

const IMAGES = Array.from({ length: 30 }, (_, index) => ({
  names: [`@sha256:${digestOf(`image ${index}`)}`, `:1.${index}.0`].map(
    (version) => `registry.example.com/base/image-${index}${version}`,
  ),
  sizeBytes: 400_000_000 - index * 12_345_678,
}));

const CONDITIONS = [
  ['MemoryPressure', 'False', 'KubeletHasSufficientMemory', 'kubelet has sufficient memory available'],
  ['DiskPressure', 'False', 'KubeletHasNoDiskPressure', 'kubelet has no disk pressure'],
  ['PIDPressure', 'False', 'KubeletHasSufficientPID', 'kubelet has sufficient PID available'],
  ['Ready', 'True', 'KubeletReady', 'kubelet is posting ready status'],
].map(([type = '', status = '', reason, message]) => {
  return { type, status, lastHeartbeatTime: STARTED, lastTransitionTime: STARTED, reason, message };
});

/** The nth node, as a cloud's kubelet reports a machine of 16 cores. */
export function realNode(index: number, extraLabels: Labels = {}): Node {
  const name = nodeNameOf(index);
  const zone = ZONES[index % ZONES.length] ?? '';
  const instance = `i-${digestOf(name).slice(0, 17)}`;
  const labels = {
    'beta.kubernetes.io/arch': 'amd64',
    'beta.kubernetes.io/instance-type': 'm6i.4xlarge',
    'beta.kubernetes.io/os': 'linux',
    [POOL_LABEL]: 'general',
    'kubernetes.io/arch': 'amd64',
    'kubernetes.io/hostname': name,
    'kubernetes.io/os': 'linux',
    'node.kubernetes.io/instance-type': 'm6i.4xlarge',
    'topology.kubernetes.io/region': 'eu-west-1',
    'topology.kubernetes.io/zone': zone,
    ...extraLabels,
  };
  const annotations = {
    'csi.volume.kubernetes.io/nodeid': JSON.stringify({ 'disk.csi.example.com': instance }),
    'node.alpha.kubernetes.io/ttl': '0',
    'volumes.kubernetes.io/controller-managed-attach-detach': 'true',
  };
  const podCIDR = `${podNetworkOf(index)}.0/24`;
  const spec = { podCIDR, podCIDRs: [podCIDR], providerID: `example:///${zone}/${instance}` };
  const rest = { 'hugepages-1Gi': '0', 'hugepages-2Mi': '0', pods: '110' };
  const status = {
    capacity: { cpu: '16', 'ephemeral-storage': '209702892Ki', memory: '64777524Ki', ...rest },
    allocatable: { cpu: '15890m', 'ephemeral-storage': '192188443124', memory: '61777204Ki', ...rest },
    conditions: CONDITIONS,
    addresses: [
      { type: 'InternalIP', address: addressOf(index) },
      { type: 'Hostname', address: name },
    ],
    daemonEndpoints: { kubeletEndpoint: { Port: 10_250 } },
    nodeInfo: {
      machineID: digestOf(instance).slice(0, 32),
      systemUUID: uidOf(instance),
      bootID: uidOf(`boot of ${name}`),
      kernelVersion: '6.1.0',
      osImage: 'Debian GNU/Linux 12 (bookworm)',
      containerRuntimeVersion: 'containerd://2.1.4',
      kubeletVersion: 'v1.34.3',
      kubeProxyVersion: '',
      operatingSystem: 'linux',
      architecture: 'amd64',
    },
    images: IMAGES,
  };
  const managedFields = [
    managedBy('kubelet', { metadata: { annotations, labels }, spec }),
    managedBy('kubelet', { status }),
  ];
  const identity = { name, uid: uidOf(name), resourceVersion: '1', creationTimestamp: CREATED };
  return { metadata: { ...identity, labels, annotations, managedFields }, spec, status };
}
