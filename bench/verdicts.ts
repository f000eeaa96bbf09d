import { median } from '../values/median.js';
import { seconds, type Verdict } from './figures.js';
import type { Driver, RollOut } from './roll-out.js';
import { floorOf, type Shape } from './shapes.js';

/** A roll-out has a forecast only once the queue has learned its durations. */
interface Forecast {
  ms: number;
  forecastMs?: number;
}

const errorOf = ({ forecastMs, ms }: Forecast): number | undefined => forecastMs && forecastMs / ms - 1;

export function showError(run: Forecast): string | undefined {
  const error = errorOf(run);
  return error === undefined ? undefined : `${error > 0 ? '+' : ''}${(error * 100).toFixed(1)}%`;
}

/** The first run teaches the queue. Every later one must have a forecast, and each is judged. */
export function forecastVerdict(name: string, [, ...later]: Forecast[]): Verdict[] {
  const figure = later.map((run) => showError(run) ?? 'nothing learned').join(', ');
  const close = later.every((run) => Math.abs(errorOf(run) ?? Infinity) <= 0.1);
  return later.length > 0 ? [[`plan's error, ${name}`, 'within 10%', figure, close]] : [];
}

/** All but the forecasts are judged by the medians. */
export function shapeVerdicts(shape: Shape, { rebootq, kubectl }: Record<Driver, RollOut[]>): Verdict[] {
  const timeOf = (runs: RollOut[]): number => median(runs.map(({ ms }) => ms));
  const movesOf = (runs: RollOut[]): number => median(runs.map(({ movesPerPod }) => movesPerPod));
  const [moves, scriptMoves] = [movesOf(rebootq), movesOf(kubectl)];
  const ratio = timeOf(kubectl) / timeOf(rebootq);
  const overFloor = timeOf(rebootq) / floorOf(shape);
  const forecast = forecastVerdict(shape.name, rebootq);
  if (shape.name === 'tight') {
    const target = `at most the script's ${scriptMoves.toFixed(2)}`;
    return [['Moves per pod, tight', target, moves.toFixed(2), moves <= scriptMoves], ...forecast];
  }
  if (shape.name !== 'reference') return [];
  return [
    ['Reference roll-out, beside the script', 'at least 1.3×', `${ratio.toFixed(2)}×`, ratio >= 1.3],
    [
      `Reference roll-out, over its floor of ${seconds(floorOf(shape), 0)}`,
      'at most 1.3×',
      `${overFloor.toFixed(2)}×`,
      overFloor <= 1.3,
    ],
    ['Moves per pod, reference', 'at most 1.2', moves.toFixed(2), moves <= 1.2],
    ...forecast,
  ];
}
