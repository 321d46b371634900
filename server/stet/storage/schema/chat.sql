-- The user's messages in each chat, as JSON. A fork starts with copies of its original's.
CREATE TABLE IF NOT EXISTS chat_message (
    id INTEGER PRIMARY KEY,
    chat BLOB NOT NULL,
    message TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS chat_message_by_chat ON chat_message (chat);

-- Notices to send to the agent with the chat's next message.
CREATE TABLE IF NOT EXISTS chat_notice (
    chat BLOB NOT NULL,
    text BLOB NOT NULL
);
