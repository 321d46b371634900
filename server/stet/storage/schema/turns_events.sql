-- What happened in a turn that its summary reports. `data` is JSON, whose shape depends on `kind`.
CREATE TABLE IF NOT EXISTS turn_event (
    turn INTEGER NOT NULL,
    kind TEXT NOT NULL,
    data TEXT NOT NULL,
    UNIQUE (turn, kind, data)
);
CREATE TRIGGER IF NOT EXISTS delete_turn_events AFTER DELETE ON turn BEGIN
    DELETE FROM turn_event WHERE turn = old.number;
END;
