"""Show and Tell as a competent tutorial has it: the baseline of training and of search."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_sequence

START, END = 0, 1


class Tutorial(nn.Module):
    def __init__(self, words: int, channels: int = 2048, width: int = 512) -> None:
        super().__init__()
        self.image = nn.Linear(channels, width, bias=False)
        self.embedding = nn.Embedding(words, width)
        self.lstm = nn.LSTM(width, width)
        self.output = nn.Linear(width, words)
        self.dropout = nn.Dropout(0.3)

    def take_weights(self, ours: nn.Module) -> None:
        self.load_state_dict({k.replace(".layer", ""): v for k, v in ours.state_dict().items()})

    def loss(self, features: Tensor, captions: Sequence[Tensor]) -> Tensor:
        """`captions` have their start and end marks, and the longest comes first."""
        lengths, words = (
            [len(each) for each in captions],
            pad_sequence([*captions]).to(features.device),
        )
        inputs = torch.cat([self.image(features)[None], self.embedding(words[:-1])])
        hidden = self.lstm(pack_padded_sequence(self.dropout(inputs), lengths))[0].data
        targets = pack_padded_sequence(words, lengths).data
        count = len(captions)  # the image's step predicts nothing
        return nn.functional.cross_entropy(
            self.output(self.dropout(hidden[count:])), targets[count:]
        )

    def fit(
        self, features: Tensor, captions: list[Tensor], batches: Iterable[Sequence[int]]
    ) -> None:
        optimizer = torch.optim.SGD(self.parameters(), 2.0)
        for batch in batches:
            chosen = sorted(batch, key=lambda number: -len(captions[number]))
            optimizer.zero_grad()
            self.loss(features[chosen], [captions[number] for number in chosen]).backward()
            nn.utils.clip_grad_norm_(self.parameters(), 5)
            optimizer.step()

    @torch.no_grad()
    def search(self, features: Tensor, beam: int = 3, steps: int = 19) -> list[int]:
        """One image. Its hypotheses go through the network together, and it stops when it can."""
        weights = self.lstm.all_weights[0]  # a step of nn.LSTMCell, which is quicker than nn.LSTM's
        image = self.image(features)[None]
        state = torch.lstm_cell(image, [torch.zeros_like(image)] * 2, *weights)
        live, best = [(0.0, [START])], (-torch.inf, [])
        for step in range(steps):
            last = torch.tensor([words[-1] for _, words in live], device=features.device)
            state = torch.lstm_cell(self.embedding(last), state, *weights)
            log_probs = self.output(state[0]).log_softmax(-1)
            log_probs[:, [START] if step else [START, END]] = -torch.inf
            top_log_probs, proposed = (each.tolist() for each in log_probs.topk(beam))
            following = []
            for parent, (score, words) in enumerate(live):
                for gain, word in zip(top_log_probs[parent], proposed[parent], strict=True):
                    if word == END:
                        best = max(best, (score + gain, words))
                    else:
                        following.append((score + gain, [*words, word], parent))
            following = sorted(following, reverse=True)[:beam]
            if not following or following[0][0] <= best[0]:
                break
            live = [(score, words) for score, words, _ in following]
            state = tuple(each[[parent for *_, parent in following]] for each in state)
        return (best[1] or live[0][1])[1:]
