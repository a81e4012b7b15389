"""The words of dates and time points, in lower case and without accents."""

_MONTH_NAMES = (
    "january jan januar janner janvier janv enero ene gennaio janeiro januari",
    "february feb februar fevrier fevr fev febrero febbraio fevereiro februari",
    "march mar marz maerz mrz mars marzo marco maart mrt",
    "april apr avril avr abril abr aprile",
    "may mai mayo maggio maio mei maj",
    "june jun juni juin junio giugno junho",
    "july jul juli juillet juil julio luglio julho",
    "august aug aout agosto ago augustus",
    "september sep sept septembre septiembre settembre setembro",
    "october oct oktober okt octobre octubre ottobre outubro",
    "november nov novembre noviembre novembro",
    "december dec dezember dez decembre diciembre dic dicembre dezembro",
)
_WEEKDAY_NAMES = (
    "monday mon montag lundi lunes 周一 星期一",
    "tuesday tue tues dienstag mardi martes 周二 星期二",
    "wednesday wed mittwoch mercredi miercoles 周三 星期三",
    "thursday thu thur thurs donnerstag jeudi jueves 周四 星期四",
    "friday fri freitag vendredi viernes 周五 星期五",
    "saturday samstag samedi sabado 周六 星期六",
    "sunday sonntag dimanche domingo 周日 星期日 星期天",  # not "sun", the opposite of "shade"
)
_NUMBER_NAMES = (
    "one first 一",
    "two second 二",
    "three third 三",
    "four fourth 四",
    "five fifth 五",
    "six sixth 六",
    "seven seventh 七",
    "eight eighth 八",
    "nine ninth 九",
    "ten tenth 十",
)


def _numbered(lines: tuple[str, ...]) -> dict[str, int]:
    return {word: number for number, line in enumerate(lines, 1) for word in line.split()}


MONTHS = _numbered(_MONTH_NAMES)
WEEKDAYS = _numbered(_WEEKDAY_NAMES)
NUMBERS = _numbered(_NUMBER_NAMES)

UNITS = {
    "day": "day days d dpi dai dat das dap dpt daa dpa tag tage jour jours dia dias giorno dag"
    " 天 日",
    "hour": "hour hours hr hrs h hpi hai hat hpt stunde stunden std 小时",
    "week": "week weeks wk wks w wpi wai wap wat was woche wochen kw semaine semana 周",
    "point": "timepoint time tp t date visit session round assessment termin zeitpunkt 次",
}
"""What a time point counts. A `point` is the first, second... look, at no stated interval."""
