/** A store that counts the characters and the records that pass through it. `meter.reset()` starts again. */
export function metered(store) {
  const zero = () => ({ read: 0, written: 0, reads: 0, recordsRead: 0 });
  const meter = { ...zero(), reset: () => Object.assign(meter, zero()) };
  const sizeOf = (records) => records.reduce((sum, [name, json]) => sum + name.length + (json?.length ?? 0), 0);
  const counted = {
    ...store,
    async read(...args) {
      const stored = await store.read(...args);
      meter.reads++;
      meter.read += sizeOf(stored?.records ?? []);
      meter.recordsRead += stored?.records.length ?? 0;
      return stored;
    },
    commit(key, commit) {
      meter.written += sizeOf(commit.records);
      return store.commit(key, commit);
    },
  };
  return { store: counted, meter };
}
