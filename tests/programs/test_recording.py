from burnish.core.messages import Image, Message, ToolCall, ToolResult
from burnish.programs.call import Call
from burnish.programs.own.recording import Recording, Sent, as_reply, read_recording
from burnish.programs.proxy.embeddings import EmbeddingCall


def test_a_replay_asks_just_what_the_program_asked():
    messages = (
        Message("system", "Be brief."),
        Message("user", ("Which is larger?", Image("image/png", "AAAA", (3, 2)), Image("image/gif", "BBBB"))),
        Message("assistant", (ToolCall("1", "measure", "{}", "signed"),)),
        Message("tool", (ToolResult("1", "The first."),)),
    )
    embedded = [EmbeddingCall("encoder", ("a", "b"), 8)]
    recording = Recording(
        [Sent(Call(messages, stop=("END",)), "other", ("system",))], "first", False, embedded
    )
    assert read_recording(as_reply(recording)) == recording
