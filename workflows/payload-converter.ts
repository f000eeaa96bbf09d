import { defaultPayloadConverter, type Payload, type PayloadConverter } from '@temporalio/common';

/**
 * The default converter, but for payloads that cannot be decoded. Those become a string, which no message's
 * schema accepts. Throwing would fail the workflow's task at every try, so one bad signal would wedge it.
 */
export const payloadConverter: PayloadConverter = {
  toPayload: (value) => defaultPayloadConverter.toPayload(value),
  fromPayload<T>(payload: Payload): T {
    try {
      return defaultPayloadConverter.fromPayload<T>(payload);
    } catch {
      return 'an undecodable payload' as T;
    }
  },
};
