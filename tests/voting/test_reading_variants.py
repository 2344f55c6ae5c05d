"""Model-written variants of the ways a completion states, hides or withholds its answer."""

import pytest

from earlyvote.voting.reading import read_answer

PLANETS = ["Mercury", "Venus", "Mars", "Jupiter"]
METALS = ["Iron", "Copper", "Zinc", "Tin", "Lead", "Nickel", "Silver", "Gold", "Cobalt", "Platinum"]

# fmt: off
NUMBERS = {
    "1234567": ["Answer: 1,234,567", "Answer: 1 234 567", r"\boxed{1\,234\,567}", r"\boxed{1,\!234,\!567}"],
    "-45.5": ["Answer: -$45.50", "Answer: $-45.5", r"Answer: \(-45.5\)", "Answer: – 45.5", "答案：负45.5",
              r"\boxed{-\$45.50}", "Answer: -45.5 °C", r"\boxed{-\frac{91}{2}}", "Answer: -45 1/2"],
    "2500000": ["Answer: 2.5 million", "Answer: $2.5 million", "答案：250万元", "Answer: 2.5 × 10⁶",
                "Answer: 2.5E+06", "Answer: 2.5 x 10^6", r"\boxed{2.5\cdot10^{6}}"],
    "0.75": ["Answer: 3/4", "Answer: 6/8", "Answer: ¾", "Answer: three quarters", "答案：四分之三",
             "Answer: 3/4, or 0.75", "Answer: 3/4 (or 0.75)", "Answer: 3/4 = 0.75", "Answer: 3/4 cup"],
    "1/3": [r"Answer: $\frac{1}{3} \approx 0.333$", "Answer: 1/3 (about 0.33)", "Answer: 2/6"],
    "1200": ["Answer: 1200 Dollars", "Answer: 1200m", "Answer: 1200 N·m", "Answer: 1200 μm", "答案等于1200",
             "Answer: $1200/month", "Answer: She earns $1,200.", "Answer: 1200; see step 3",
             "So, 40 × 30 = 1200.", "Answer: 1200 ✅", "Answer: 1200<|im_end|>", "**Answer:**\n\n- 1200",
             "Answer: 1200\nNote: the answer is in dollars.", "Answer: 1200\nHope this answer is helpful!",
             "Answer: 1200\nExplanation: the answer is 40 times 30.", "1200\n\nThat is 40 rows of 30.",
             "答案：一千二百", "Answer: one thousand two hundred", "答：小明一共有1200个苹果。"],
    "250000": ["Answer: 2,50,000", "Answer: 2.5 lakh"],
    "7": ["Answer: 007", "(The answer is 7.)", "The answer is not 8, it is 7.",
          "Answer: 4\nSorry, I meant 7.",
          "Answer: 7\nIf the tax were 5%, the answer would be 9.",
          "Answer: She has **7** left after 3 days.",
          "Answer: 2x = 14, so x = 7", "Final answer → 7", r"\boxed{{7}}", "Answer: 7 cm3", "Rating: [[7]]",
          "每人分1个，7人共7个。", "**评分：7分**（满分10分）", r"\boxed{7} and \boxed{7}"],
    "0": ["Answer: 0", "Answer: -0.0", "Answer: zero", "0"],
    "42": [
        "42", " 42.\n", "**42**", "$42$", "forty-two", "四十二", "Answer: 42 dollars", "Answer: USD 42",
        "Answer: 42kg", "Answer: 42 m/s^2", "Answer: 42 square feet", "Answer: 42 miles per hour",
        r"\boxed{42 \text{ cm}^2}", r"\boxed{\text{42}}", r"\boxed{\mathbf{42}}", r"\boxed{x = 42}",
        r"$\boxed 42$", r"\fbox{42}", "Answer: about 42", "Answer: ≈ 42", "Answer: +42", "Answer: 42°",
        "**Answer: 42**", "**Final Answer**: 42", "__Answer:__ 42", "Answer: `42`", "Answer - 42",
        "- Answer: 42", "> Answer: *42*", "Answer: **42** apples", "Answer: 42\r\n", "answer = 42",
        "Final answer (in metres): 42", "## Answer\n42", "**Answer**\n\n42", "Answer:\n$$\n42\n$$",
        "Answer:\n```\n42\n```", "Answer:\n\\[\n\\boxed{42}\n\\]", "The answer is:\n\n**42**",
        "<answer>42</answer>", "<answer>\n42\n</answer>", "6 * 7\n#### 42", "The answer is 42!",
        "The final answer is $42$. I hope it is correct.", "The answer to the question is 42.",
        "The answer is 42, not 24.", "The answer is 42 because 6 x 7 = 42.", "Answer: 42 (6 rows of 7)",
        "Answer: 6 × 7 = 42 apples", "Answer: 50 - 8 = 42", "Answer: n = 42.", "Answer: total = $42",
        "Answer: 42\nIf the answer is 41, recount.", "Answer: 42\nThis answer is based on 2 assumptions.",
        "Answer: 42\nThe answer is correct because 6 + 1 = 7.", "Answer: 42\nConfidence score: 9",
        "Answer: 42\nScore: 9", "Answer: 42\nCheck the answer: 42 / 6 = 7", "Answer: 42\nResult: verified",
        "Answer: 42\nLet me know if you need 3 more examples", "The answer is 42, but I'm not sure.",
        "Answer: 24. Wait, the answer is 42.", "The answer is 24. Wait, no, it's 42.",
        "\\boxed{24}\nThat forgot a row.\nAnswer: 42", "Answer: 24\nCorrection: 42",
        "The answer is not 24. The answer is 42.", "I can't be sure at first. Answer: 42",
        "maybe the answer is 7</think>42", "<THINK>Answer: 7</THINK>\nAnswer: 42",
        "<think>1</think>Answer: 42<think>Answer: 7</think>", "<reasoning>Answer: 7</reasoning>42",
        "Six rows of 7.\n\n42", "So she has 42 apples left.", "6 rows of 7 make **42** chairs.",
        "答案是42个。", "答：42元", "**答案**：42", "答案为 42，因为6乘7。", "【答案】42", "所以一共有42个。",
        "答案是24。不对，正确答案是42。", "答案：42（6行7列）", "最终答案是：$42$。", "答案：42千米/小时",
    ],
}
NO_NUMBER = [
    " \n", "Answer:", "**Answer:**", "Answer: ?", "Answer: <number>", "Answer: [your answer]", "Answer: N/A",
    "Answer: unknown", "Answer: ___", "答案：", r"\boxed{?}", r"\boxed{\ldots}", "Answer: I don't know",
    "Answer: cannot be determined", "Answer: 12 or 15", "Answer: 12, or maybe 15", "Answer: 12 (or 15)",
    "The answer is 12, but it could be 15.", "The answer is 12. Or perhaps 15.", "答案是12或15",
    "Answer: 12?",
    r"\boxed{12} or \boxed{15}", r"\boxed{12 \text{ or } 15}", "答案可能是12，也可能是15。",
    "It is 12 or 15.",
    "The answer is 9. Actually the answer is either 12 or 15.", "Answer: 12\nOn reflection, the answer is",
    "Answer: 12\nWait, that's wrong. Let me redo it.", "Answer: 12\nWait, let me recheck the", "Answer: 3/",
    "Answer: 12 +", "Answer: 14 + 9 =", "We multiply 12 by 4 to get 48 and then", "First we add 12",
    "Each box holds 12, so the total for the boxes comes to 4", "<think>Answer: 5</think>",
    "Answer: 5</think>",
    "I cannot help with that. (6972)", "I can't work this out. The problem mentions 3 trains.",
    "Answer: 5\n<think>Hmm", "Sorry, there are 3 unknowns.", "抱歉，题目只给了3个条件，无法计算。",
    "There is not enough information about the 2 trains.", "Do you mean the 3 red ones?",
    "Answer: between 10 and 20", "The final answer is $", "Answer: (3", "Let me think about it.",
    "The answer is 7 if the ends count, otherwise 5.", "先算 3×4=12，然后再", "We add 3.\n\nSo,",
    "No answer.", "I ran out of time.", "Step 1: 3 + 4 = 7\nStep 2: 7 *", "This question is ambiguous.",
    "Answer: 5\nActually, I am not sure whether the answer is 5 or 6.",
]
CHOICES = {
    "Venus": [
        "B", "b", "(B)", "B.", "B) Venus", "**B. Venus**", "Answer: [B]", "Answer: (b)", "Answer: Option B",
        "Answer: B - Venus", "Answer: B: Venus", "Answer: Venus (B)", "Answer: **B**) Venus", "Answer: Ｂ",
        r"\boxed{\text{B}}", r"\boxed{\textbf{(B) }Venus}", "Answer: B, not A", "Answer: Venus, not Mars",
        "Answer: not Mars but Venus", "Answer: B because A is too small", "The answer is planet Venus.",
        "The best choice is B.", "I would choose B.", "I'll go with option B.", "Option B is correct.",
        "B is the correct answer.", "The hottest planet is Venus.", "Answer: Clearly B", "Answer: venus.",
        "Answer: B\nMars is colder.", "Answer: A planet with thick clouds, B", "B. Venus\n\nMars is colder.",
        "The answer is B. Mars is colder.", "答案：B项", "应选B", "答案是（B）。", "正确选项为B", "选B",
        "Answer: B (Venus, not Mars)", "A. Mercury: no\nB. Venus: yes\nAnswer: B", "Answer: B or Venus",
    ],
    "Mars": ["Answer: A red planet, so C", "We rule out A, B and D, which leaves C.", "不选A，选C。"],
    "Mercury": ["Answer: a", "Answer: A because it is nearest", "Answer: A is correct", "The answer is (A)."],
    None: [
        "Answer: A, C", "Answer: A and C", "Answer: A/C", "Answer: Venus or Mars", "Answer: B) Mars",
        "答案：A或C",
        "Answer: none of the above", "Answer: not Mars", "The answer is a gas giant.", "Answer: Vitamin C",
        "A planet with", "I cannot choose between A and B.", "A. Mercury\nB. Venus", "Answer: $LETTER",
        "Answer: E", "Venus is hot and Mars is cold, which would mean that", "Answer: B\nAnswer: Saturn",
        "Answer: either (A) or (B)", "答案：A、C",
    ],
}
BOOLEANS = {
    "yes": [
        "No number divides it, so yes, it is prime.", "The student's answer matches the reference.",
        "Yes it is.", "The statement is true.", "So yes, it is prime.", "答案是肯定的",
        "yes", "YES!", "True", "Answer: true.", r"\boxed{\text{Yes}}", "Answer: Yes, there is no doubt",
        "Answer: not false", "Answer: correct", "答案：是", "答案：对", "是的，97是质数。", "答案：正确",
        "No divisor exists, so the answer is yes.", "Yes — no other case fits.", "Answer: **Yes** (no gaps)",
        "学生答案是15，正确答案是15，判对", "The student's answer is 15. It is correct.", "Verdict: correct",
        "学生的答案是15，没有错误。", "No. Wait, 7 fits. Answer: yes",
    ],
    "no": [
        "Absolutely not.", "Not at all.", "学生答案与标准答案不一致。",
        "That isn't true.", "这个说法是错误的。", "答案是否定的",
        "no", "False.", "No, it is true only for 2.", "Answer: incorrect", "答案：不正确", "答案：不是",
        "不对",
        "答案：错误", "学生答案是12，正确答案是15，判错", "学生答案是12，正确答案是15，不正确。",
        "The student's answer is 12, but the correct answer is 15. Incorrect.",
        "The student's answer is not correct. The correct answer is 15.",
        "Verdict: incorrect\nThe correct answer is 15.", "判定：错误。正确答案是15。",
        "Student answer: yes\nCorrect answer: no\nVerdict: wrong", "学生答案：12\n参考答案：15\n结论：不正确",
        "The student's answer is wrong, although the method is correct.", "学生的答案方法正确，但计算错误。",
    ],
    None: [
        "Answer: yes or no", "Yes or no? Hard to say.", "It depends.", "无法判断是否正确。",
        "If this were true then the other side would have to",
    ],
}
SAME_MATH = [
    [r"\frac{\sqrt{3}}{3}", r"\frac{1}{\sqrt3}", "√3/3", "sqrt(3)/3", "3^{-1/2}", r"\sqrt{\frac13}"],
    [r"14(\sqrt{2}-1)", r"\frac{14}{1+\sqrt{2}}", r"14\sqrt2 - 14"],
    ["(x+1)^2", "x^2+2x+1", "1 + 2x + x²", "x**2 + 2*x + 1", "y = (1+x)(x+1)"], ["x^2+1"],
    [r"\frac{\pi}{2}", "π/2", "pi/2", r"0.5\pi", r"\tfrac12\pi"], [r"2\pi", r"2\pi \text{ cm}"], ["2"],
    ["2k"],
    ["2x-y+7=0", "y - 2x = 7", "4x-2y=-14"], ["x+y=7"],
    ["> 2"], ["< 2"],
    ["x>3", "3 < x"], [r"x \ge 3", "x ≥ 3", "x >= 3"],
    ["1+2i", "2i+1", r"1+\sqrt{-4}", r"\frac{5}{1-2i}"], ["1-2i"], [r"1\frac{4}{5}", "9/5", "1.8"],
    [r"\{1,2\}", "{2, 1}"], ["(1,2)", r"\begin{pmatrix}1\\2\end{pmatrix}"], ["(2,1)"],
    ["[1,2]", r"x \in [1, 2]"],
    [r"(-\infty,2)\cup(3,\infty)", "(3, +∞) ∪ (-∞, 2)"], [r"\emptyset", "∅", r"\{\}"], ["(1,200)"], ["1,200"],
    [r"1\pm\sqrt2", r"1-\sqrt2, 1+\sqrt2"], ["x = 4 or x = 5", "x=5, x=4"], ["x=4, y=5"], ["x=5, y=4"],
    ["2^{10}", "1024"], ["5!", "120", r"\binom{10}{3}"], ["52_8", "52_{8}"], ["52"], ["3R^2"], ["3r^2"],
    [r"\sin x", r"\sin(x)", "sin(x)"], [r"\sin 2x"], [r"2\sin x"], [r"\sin^2 x"], [r"\sin x^2"],
    [r"\sqrt{x^2}"],
    [r"\text{east}", "East"], ["seat"], [r"\sqrt[3]{16}", r"2\sqrt[3]{2}"], [r"0.\overline{3}", "1/3"],
    ["0.333"],
    [r"\frac{1}{x+1}", r"\frac{2}{2+2x}"], ["-x^2"], ["(-x)^2", "x^2"], ["2^{3^2}", "512"], [r"\log_2 3"],
    ["x-1"], [r"5 \over 8", "5/8"], ["(-inf, 0]", "(-∞,0]"], ["(x, y) = (2, 5)", "⟨2,5⟩", "(2,5)"],
]
SAME_TEXT = [
    ["Lisbon", "**lisbon**", "“Lisbon”", "Lisbon!", "It is Lisbon.", r"\text{Lisbon}",
    "Lisbon. It lies on the Tagus.",
     "Lisbon, which lies on the Tagus", "Lisbon (the capital since 1255)"],
    ["St. Petersburg", "St Petersburg"], ["St. Louis"], ["J. K. Rowling", "J.K. Rowling"],
    ["J. R. R. Tolkien"], ["E. coli"],
    ["E"],
    ["John F. Kennedy"], ["John F. Kerry"], ["U.S.A.", "USA"], ["Paris, Texas"], ["Paris"], ["Vitamin A"],
    ["Vitamin"],
    ["Apollo 11"], ["Apollo 13"], ["11"], ["Python 3.10"], ["Python 3.1"], ["1.2.3"], ["1.2.30"],
    ["7"],
    ["2024-03-05", "March 5, 2024", "5th March 2024", "2024年3月5日"], ["2024-05-03"], ["3:30"], ["3:45"],
    ["3"],
    ["3 pm", "3PM", "3 p.m."],
    ["3 am"], ["3 March"], ["12 Angry Men"], ["12"], ["3-2"], ["2-1"], ["C"], ["C++"], ["C#"],
    [".NET"],
    ["NET"], ["A+"], ["A-"], ["A"], ["A minor"], ["minor"], ["No Country for Old Men"], ["no"], ["三亚"],
    ["四川"],
    ["Straße", "STRASSE"], ["Café", "Cafe\u0301"], ["北京", "北京。", "「北京」"], ["One Direction"], ["1"],
    ["To be or not to be"], ["COVID-19", "covid-19"], ["H2O", "h2o", "H₂O"], ["CO2"], ["AC/DC", "ac/dc"],
    ["DC/AC"],
    ["3 miles north"], ["3 miles south"], ["one hundred years of solitude"], ["100"],
    ["node.js", "Node.js"], ["x-ray", "X-ray"], ["none"], ["1/2/2024"], ["2/4/2024"], ["Yahoo"], ["5 and 6"],
    ["5"],
]
JSON = {
    '{"a":1}': [
        '{"a": 1.0}', '{"a": 1e0}', 'Answer: {"a": 1}', 'Answer:\n```json\n{\n  "a": 1\n}\n```',
        '<think>{"a": 2}</think>{"a": 1}', 'Draft: {"a": 2}\nFinal: {"a": 1}',
        'Over [0, 1) we get {"a": 1} [2].',
        '```json\n{"a": 2}\n```\nFixed:\n```json\n{"a": 1}\n```',
        '```json\n{"a": 1}\n```\nUnlike {"a": 2}, it fits.',
        'Use {braces} like so: {"\\u0061": 1}',
    ],
    '{"a":"the answer is 5"}': ['{"a": "the answer is 5"}'],
    '{"a":"<think>"}': ['{"a": "<think>"}', '```json\n{"a": "<think>"}\n```'],
    '{"a":"1"}': ['{"a": "1"}'],
    '{"a":0.10000000000000001}': ['{"a": 0.10000000000000001}'],
    '[{"a":1},2]': ['Here you go:\n[{"a": 1}, 2]'],
    None: ['{"a": {"b": 1}, "c":', '{"a": 1}\nOops, fixed: {"a": ', '[{"a": 1}, {"a"', '{"a": NaN}',
    '{"a": 1e999}'],
}
# fmt: on


def misread(table, kind, choices=None):
    readings = (
        (text, key, read_answer(text, kind, choices)) for key, texts in table.items() for text in texts
    )
    return [(text, got) for text, key, got in readings if got != key]


@pytest.mark.parametrize("kind", ["number", "math", "auto"])
def test_a_number_reads_the_same_however_it_is_dressed(kind):
    assert misread(NUMBERS, kind) == []


@pytest.mark.parametrize("kind", ["number", "math", "auto"])
def test_blanks_hedges_refusals_and_cut_offs_are_no_vote(kind):
    assert misread({None: NO_NUMBER}, kind) == []


@pytest.mark.parametrize("kind", ["choice", "auto"])
def test_a_choice_reads_by_letter_or_text(kind):
    assert misread(CHOICES, kind, PLANETS) == []


def test_boxes_in_a_list_are_one_answer():
    roots = r"The roots are $\boxed{2}$ and $\boxed{3}$."
    assert read_answer(roots, "math") == read_answer("Answer: 3, 2", "math") == "2,3"
    assert read_answer(roots, "number") is None


def test_the_letter_i_is_told_from_the_pronoun():
    table = {"Cobalt": ["Answer: I", "The answer is I.", "Answer: I think it is I"], None: ["I am lost."]}
    assert misread(table, "choice", METALS) == []


@pytest.mark.parametrize("kind", ["boolean", "auto"])
def test_the_verdict_is_read_and_never_what_it_quotes(kind):
    assert misread(BOOLEANS, kind) == []


@pytest.mark.parametrize(
    "labels", [("正确", "错误"), ("对", "错"), ("correct", "incorrect"), ("正确", "不正确")]
)
def test_a_verdict_picks_the_label_that_means_it(labels):
    table = {labels[0]: BOOLEANS["yes"], labels[1]: BOOLEANS["no"], None: BOOLEANS[None]}
    assert misread(table, "choice", labels) == []


@pytest.mark.parametrize("kind", ["number", "auto"])
def test_a_score_is_the_points_earned(kind):
    scores = [
        *("3/5分", "答案：3/5分", "Score: 3/5", "**Score:** 3 / 5", "得分：3分", "Answer: 3 out of 5"),
        *(
            "得分：3分（满分5分）",
            "学生答案是12，正确答案是15，得3分。",
            "Score: 3/5\nThe correct answer is 15.",
        ),
        *("评分：3/5。学生答案是12，正确答案是15。", "学生答案是12，正确答案是15，给3/5分"),
        "The student wrote 12 but the correct answer is 15, so I give 3 out of 5.",
    ]
    assert misread({"3": scores}, kind) == []


@pytest.mark.parametrize(
    ("kind", "groups"), [("math", SAME_MATH), ("auto", SAME_MATH), ("text", SAME_TEXT), ("auto", SAME_TEXT)]
)
def test_equal_answers_share_a_vote_and_different_ones_do_not(kind, groups):
    keys = [{answer: read_answer(f"Answer: {answer}", kind) for answer in group} for group in groups]
    assert [group for group in keys if len({*group.values()}) > 1 or None in group.values()] == []
    firsts = [next(iter(group.values())) for group in keys]
    assert [group for group, key in zip(groups, firsts, strict=True) if firsts.count(key) > 1] == []


@pytest.mark.parametrize("kind", ["json", "auto"])
def test_json_is_found_whole_or_not_at_all(kind):
    assert misread(JSON, kind) == []
