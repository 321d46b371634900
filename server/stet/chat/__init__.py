"""The slash commands of an agent's chat, shared by the ACP proxy and the language server.

A front end passes each user message to `messages.record_message`, and each command to
`commands.run_chat_command`. `/edit` and `/branch` return a `ResendPlan`: the front end asks its
question, creates the fork, calls `resend.commit_resend`, and sends the text as a new message.
"""
