import type { Labels, Pod } from '../kube/objects.js';
import { type App, digestOf } from './layout.js';
import { POOL_LABEL } from './real-node.js';

type Container = Pod['spec']['containers'][number];

const probe = (path: string, port: number) => ({
  httpGet: { path, port, scheme: 'HTTP' },
  timeoutSeconds: 1,
  periodSeconds: 10,
  successThreshold: 1,
  failureThreshold: 3,
});

function container(name: string, image: string, port: number, millicores: number, mebibytes: number) {
  const memory = mebibytes % 1024 === 0 ? `${mebibytes / 1024}Gi` : `${mebibytes}Mi`;
  return {
    name,
    image: `registry.example.com/${image}`,
    ports: [{ name: `${name}-http`, containerPort: port, protocol: 'TCP' }],
    resources: { limits: { memory }, requests: { cpu: `${millicores}m`, memory } },
    readinessProbe: probe('/readyz', port),
    terminationMessagePath: '/dev/termination-log',
    terminationMessagePolicy: 'File',
    imagePullPolicy: 'IfNotPresent',
  };
}

function containersOf({ name, namespace, millicores, mebibytes }: App): Container[] {
  const podName = {
    name: 'POD_NAME',
    valueFrom: { fieldRef: { apiVersion: 'v1', fieldPath: 'metadata.name' } },
  };
  const main = {
    ...container('main', `${namespace}/${name}:2.14.1`, 8080, millicores, mebibytes),
    env: [
      podName,
      { name: 'LOG_LEVEL', value: 'info' },
      { name: 'DATABASE_HOST', value: `${name}-db.${namespace}.svc.cluster.local` },
      { name: 'DATABASE_PASSWORD', valueFrom: { secretKeyRef: { name, key: 'password' } } },
    ],
    volumeMounts: [{ name: 'config', readOnly: true, mountPath: '/etc/app' }],
    livenessProbe: probe('/healthz', 8080),
  };
  const proxy = {
    ...container('proxy', 'platform/proxy:1.31.2', 15_090, 50, 128),
    env: [podName, { name: 'SERVICE', value: `${name}.${namespace}` }],
    volumeMounts: [{ name: 'sockets', mountPath: '/run/proxy' }],
  };
  return [main, proxy];
}

/** An app's pod template, without the label that its controller adds. */
export function templateOf(app: App): {
  metadata: { labels: Labels; annotations: Labels };
  spec: Pod['spec'];
} {
  const { kind, name, namespace, rule } = app;
  const labelSelector = { matchLabels: { app: name } };
  const spread = {
    maxSkew: 1,
    topologyKey: 'topology.kubernetes.io/zone',
    whenUnsatisfiable: 'DoNotSchedule',
  };
  const apart = [{ labelSelector, topologyKey: 'kubernetes.io/hostname' }];
  return {
    metadata: {
      labels: {
        app: name,
        'app.kubernetes.io/managed-by': 'Helm',
        'app.kubernetes.io/name': name,
        'app.kubernetes.io/part-of': namespace,
        'app.kubernetes.io/version': '2.14.1',
      },
      annotations: {
        'checksum/config': digestOf(`configuration of ${name}`),
        'prometheus.io/port': '15090',
        'prometheus.io/scrape': 'true',
      },
    },
    spec: {
      volumes: [
        { name: 'config', configMap: { name, defaultMode: 420 } },
        { name: 'sockets', emptyDir: {} },
      ],
      containers: containersOf(app),
      restartPolicy: 'Always',
      terminationGracePeriodSeconds: 30,
      dnsPolicy: 'ClusterFirst',
      nodeSelector: { [POOL_LABEL]: 'general' },
      serviceAccountName: name,
      serviceAccount: name,
      securityContext: { runAsNonRoot: true },
      schedulerName: 'default-scheduler',
      ...(kind === 'DaemonSet' && { tolerations: [{ operator: 'Exists' }] }),
      ...(rule === 'spread' && { topologySpreadConstraints: [{ ...spread, labelSelector }] }),
      ...(rule === 'antiAffinity' && {
        affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: apart } },
      }),
    },
  };
}
