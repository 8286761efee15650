"""Telling names, contact details and identity numbers, which no model keeps unasked."""

import re
from collections.abc import Callable, Sequence

#: Headings of contact details and of identity numbers.
PERSONAL_HEADING = re.compile(
    r"(?i)phone|mobile|mail|passport|(national|tax).?id|(account|card|security).?n(o|r|um)"
    r"|(^|[\W_])(tel|ssn|iban)($|[\W_])"
    r"|身份|[证證卡账帳][号號]|手[机機]|[电電][话話]|[护護]照|[邮郵]箱|[联聯][系絡]方式|微信"
)
#: A heading that ends as a long number's does: ``mobile`` and ``card_no``, but not ``mobile_data``.
_NUMBER_HEADING = re.compile(
    r"(?i:(phone|(^|[\W_])(mobile|cell|tel\w*|contact|fax|ssn|iban|nhs)|passport|card|account"
    r"|(national|tax|security).?(id)?)[\W_]*(no|nr|num|number)?[\W\d_]*$)"
    r"|(身份[证證]|[证證卡账帳][号號]|手[机機]|[电電][话話]|[护護]照|[联聯][系絡]方式)[号號]?[码碼]?$"
)
#: Words for a person, in headings.
PERSON = (
    "customer|cust|client|patient|employee|student|user|owner|contact|member|agent|doctor|person"
    "|driver|manager|teacher|seller|buyer|rep|subject|participant|respondent|volunteer|speaker"
)
_NAME_HEADING = re.compile(
    rf"(?i)(first|last|full|given|family|sur|{PERSON})[\W_]*name$|姓名|[联聯][系絡]人$|^名字$"
)
#: Under these, only full names are names: ``owner`` may hold "First Owner", and an index has none.
_POSSIBLE_NAME_HEADING = re.compile(rf"(?i)^(name|index|None)$|(^|[\W_])({PERSON})$")
_ADDRESS_HEADING = re.compile(r"(?i)addr|[地住]址")

_LETTER = r"0-9A-Za-z\u00c0-\u04ff"
_HAN = r"\u4e00-\u9fff"
#: These patterns serve Python and Polars alike. Chinese text has no spaces around an address.
EMAIL = (
    rf"([{_LETTER}._%+'-]+|[{_HAN}]{{1,4}})@([{_LETTER}{_HAN}-]+\.)+([{_LETTER}]+|[{_HAN}]{{2}})"
)
PHONE_OR_IDENTITY = (
    r"[1-9]\d{5}(19|20)\d\d[01]\d[0-3]\d{4}[\dXx]|\d{3}-\d\d-\d{4}"  # Chinese and American ids
    r"|\+\d[\d ().-]{7,16}\d|\(?0?\d{3}\)?[ .-]\d{3,4}[ .-]\d{4}|0\d{2,4}[ /-]?\d{3,4} ?\d{3,4}"
    r"|1[3-9]\d{9}"
)
_LONG_NUMBER = re.compile(r"(\D*\d){7}")
_NAME = re.compile(r"[^\W\d_]+([.,'’· -]+[^\W\d_]+){0,3}\.?")
_FULL_NAME = re.compile(r"[A-ZÀ-Þ][^\W\d_]*([.,'’ -]+[A-ZÀ-Þ][^\W\d_]*){1,3}")
#: The commonest Chinese surnames, which more than four people in five have.
_CHINESE_NAME = re.compile(
    "[王李张刘陈杨黄赵吴周徐孙马朱胡郭何林高罗郑梁谢宋唐许邓韩冯曹彭曾肖田董潘袁蔡蒋余于杜叶程魏苏吕丁任卢"
    "姚沈钟姜崔谭陆范汪廖石金韦贾夏付方邹熊白孟秦邱侯江尹薛闫雷龙黎史陶贺毛段郝顾龚邵万覃武钱戴严莫孔向常"
    f"張劉陳楊黃趙吳孫馬羅鄭謝許鄧][{_HAN}]{{1,2}}(?<![州市省区县镇])"
)
#: Fewer different words than this are more likely labels, and may all start like surnames.
_FEWEST_NAMES, _FEWEST_UNHEADED_NAMES = 5, 10


def are_personal(heading: str, values: Sequence[str]) -> bool:
    """Whether a column identifies people, by its heading and a sample of its different values.

    A heading is not enough: ``has_phone`` and ``手机品牌`` identify nobody.
    """

    def most(fits: Callable[[str], object], share: float = 0.5) -> bool:
        return sum(bool(fits(value[:200])) for value in values) > share * len(values)

    if len(values) >= _FEWEST_NAMES and _NAME_HEADING.search(heading) and most(_NAME.fullmatch):
        return True
    if len(values) >= _FEWEST_UNHEADED_NAMES and (
        most(_CHINESE_NAME.fullmatch, 0.7)
        or (_POSSIBLE_NAME_HEADING.search(heading) and most(_FULL_NAME.fullmatch, 0.7))
    ):
        return True
    if _NUMBER_HEADING.search(heading) and most(_LONG_NUMBER.match):
        return True
    if _ADDRESS_HEADING.search(heading) and most(re.compile(r"\d").search):
        return True
    has_emails = most(lambda value: "@" in value and re.search(EMAIL, value), 0.2)
    return has_emails or most(
        re.compile(PHONE_OR_IDENTITY).fullmatch, 0.8 if most(str.isdigit) else 0.5
    )
